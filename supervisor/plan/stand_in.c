/* stand_in.c - a target that takes every plan and alters nothing
 *
 * It shows the real target's tables, with what the writer has done laid over them. A table is kept there as its
 * binding, since a writer saves one whenever it has changed a shape. */
#include "plan/plan.h"

#include <string.h>

static struct stand_in *stand_in_of(struct instar_target *target)
{
	return (struct stand_in *)target;
}

static const struct instar_writer *plugin_of(const struct stand_in *stand_in)
{
	return &stand_in->observed->plugin.writer;
}

static json_t *blank_layer(void)
{
	return json_pack("{s{} s{} s[] s[]}", "notes", "tables", "sql", "events");
}

static const char *key_of(
	const struct stand_in *stand_in, struct instar_arena *arena, const char *namespace, const char *name)
{
	const struct instar_abilities *abilities = plugin_of(stand_in)->abilities;
	const char *place = namespace ? namespace : abilities->default_namespace;
	char *key = instar_arena_printf(arena, "%s\n%s", place ? place : "", name);

	for (char *c = key; abilities->ignores_case && *c; c++)
		*c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
	return key;
}

/* NULL if the real table shows; JSON null if it is gone. */
static json_t *overlay_of(const struct stand_in *stand_in, const char *key)
{
	json_t *pending = json_object_get(json_object_get(stand_in->pending, "tables"), key);

	return pending ? pending : json_object_get(json_object_get(stand_in->flushed, "tables"), key);
}

/* Takes `overlay`. */
static void lay_over(struct stand_in *stand_in, const struct instar_target_table *table, json_t *overlay)
{
	struct instar_arena arena = { 0 };

	json_object_set_new(json_object_get(stand_in->pending, "tables"),
		key_of(stand_in, &arena, table->namespace, table->name), overlay);
	instar_arena_free(&arena);
}

static json_t *overlay_for(const struct instar_target_table *table, bool has_rows)
{
	json_t *overlay = json_pack("{so sb}", "shape",
		instar_binding_to_json(&(struct instar_binding){ .table = *table }), "has_rows", has_rows);

	instar_json_set_text(overlay, "key_name", table->key_name);
	return overlay;
}

/* As much as a server would tell. A key that is yet to be made has the name that it most likely gets. */
static struct instar_target_table *as_described(struct instar_arena *arena, const json_t *overlay)
{
	const struct instar_target_table *shape =
		&instar_binding_from_json(arena, json_object_get(overlay, "shape"))->table;
	struct instar_target_table *table = INSTAR_NEW(arena, struct instar_target_table, 1);

	table->columns = INSTAR_NEW(arena, struct instar_target_column, shape->column_count);
	table->column_count = shape->column_count;
	for (size_t i = 0; i < shape->column_count; i++) {
		const struct instar_target_column *column = &shape->columns[i];

		table->columns[i] = (struct instar_target_column){
			.slot = (uint32_t)i + 1,
			.name = column->name,
			.type = column->type,
			.holds = column->holds,
			.not_null = instar_target_column_refuses_null(column),
		};
	}
	table->key = shape->key;
	for (size_t i = 0; i < table->key.count; i++)
		table->key.items[i] = (uint32_t)(instar_target_slot(shape, shape->key.items[i]) - shape->columns) + 1;
	table->key_deferrable = shape->key_deferrable;
	table->key_name = instar_json_copy(arena, overlay, "key_name");
	if (!table->key_name && table->key.count)
		table->key_name = instar_arena_printf(arena, "%s_pkey", shape->name);
	return table;
}

static int describe(struct instar_target *target, struct instar_arena *arena, const char *namespace, const char *name,
	struct instar_target_table **table, struct instar_error *err)
{
	struct stand_in *stand_in = stand_in_of(target);
	const json_t *overlay = overlay_of(stand_in, key_of(stand_in, arena, namespace, name));

	*table = NULL;
	if (!overlay && stand_in->real)
		return plugin_of(stand_in)->describe(stand_in->real, arena, namespace, name, table, err);
	if (json_is_object(overlay)) {
		*table = as_described(arena, overlay);
		(*table)->namespace = instar_arena_text(arena, namespace);
		(*table)->name = instar_arena_text(arena, name);
	}
	return 0;
}

static int has_rows(struct instar_target *target, const struct instar_target_table *table, struct instar_error *err)
{
	struct stand_in *stand_in = stand_in_of(target);
	struct instar_arena arena = { 0 };
	const json_t *overlay = overlay_of(stand_in, key_of(stand_in, &arena, table->namespace, table->name));

	instar_arena_free(&arena);
	if (!overlay && stand_in->real)
		return plugin_of(stand_in)->has_rows(stand_in->real, table, err);
	return instar_json_flag(overlay, "has_rows");
}

/* A table's overlay, of which the caller has a copy to change; that of a real table is made now. NULL on failure. */
static json_t *lift(struct stand_in *stand_in, const struct instar_target_table *table, struct instar_error *err)
{
	struct instar_target *target = (struct instar_target *)stand_in;
	struct instar_arena arena = { 0 };
	struct instar_target_table *described;
	json_t *overlay = NULL;

	if (describe(target, &arena, table->namespace, table->name, &described, err) == 0) {
		int rows = described ? has_rows(target, described, err) : 0;

		overlay = rows < 0 ? NULL : overlay_for(described ? described : table, rows);
	}
	instar_arena_free(&arena);
	return overlay;
}

static int take_step(struct stand_in *stand_in, const struct instar_step *step, struct instar_error *err)
{
	json_t *overlay =
		step->kind == INSTAR_CREATE_TABLE ? overlay_for(step->table, false) : lift(stand_in, step->table, err);

	if (!overlay)
		return -1;
	if (step->kind == INSTAR_EMPTY_TABLE)
		json_object_del(overlay, "has_rows");
	if (step->kind == INSTAR_DROP_KEY)
		json_object_del(overlay, "key_name");
	if (step->kind == INSTAR_DROP_TABLE || step->kind == INSTAR_RENAME_TABLE)
		lay_over(stand_in, step->table, json_null());
	if (step->kind == INSTAR_DROP_TABLE)
		json_decref(overlay);
	else
		lay_over(stand_in, step->kind == INSTAR_RENAME_TABLE ? step->into : step->table, overlay);
	return 0;
}

static int alter(struct instar_target *target, const struct instar_plan *plan, struct instar_error *err)
{
	struct stand_in *stand_in = stand_in_of(target);
	struct instar_buffer sql = { 0 };
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < plan->step_count; i++) {
		instar_buffer_clear(&sql);
		plugin_of(stand_in)->render(&(struct instar_plan){ .steps = &plan->steps[i], .step_count = 1 }, &sql);
		if (sql.length)
			report_add(stand_in->pending, "sql", "%s", instar_buffer_text(&sql));
		rc = take_step(stand_in, &plan->steps[i], err);
	}
	instar_buffer_free(&sql);
	return rc;
}

/* A table that a copy has filled is taken to have rows. */
static int follow_binding(struct stand_in *stand_in, const struct instar_binding *binding, struct instar_error *err)
{
	if (!binding->exists || binding->detached || plugin_of(stand_in)->abilities->is_log)
		return 0;
	json_t *old = lift(stand_in, &binding->table, err);
	if (!old)
		return -1;
	json_t *overlay = overlay_for(&binding->table, instar_json_flag(old, "has_rows") || binding->copy);
	instar_json_set_text(overlay, "key_name", binding->table.key.count ? instar_json_text(old, "key_name") : NULL);
	lay_over(stand_in, &binding->table, overlay);
	json_decref(old);
	return 0;
}

static int save(struct instar_target *target, const char *name, const char *value, struct instar_error *err)
{
	struct stand_in *stand_in = stand_in_of(target);
	struct instar_arena arena = { 0 };

	json_object_set_new(
		json_object_get(stand_in->pending, "notes"), name, value ? json_string(value) : json_null());
	if (!value || strncmp(name, BINDING_NOTE_PREFIX, strlen(BINDING_NOTE_PREFIX)) != 0)
		return 0;
	json_t *json = instar_json_parse(value);
	int rc = follow_binding(stand_in, instar_binding_from_json(&arena, json), err);
	json_decref(json);
	instar_arena_free(&arena);
	return rc;
}

static int load(
	struct instar_target *target, struct instar_arena *arena, struct instar_notes *notes, struct instar_error *err)
{
	json_t *saved = json_object_get(stand_in_of(target)->flushed, "notes");
	const char *name;
	json_t *value;

	(void)err;
	notes->names = INSTAR_NEW(arena, const char *, json_object_size(saved));
	notes->values = INSTAR_NEW(arena, const char *, json_object_size(saved));
	notes->count = 0;
	json_object_foreach (saved, name, value) {
		if (!json_is_string(value))
			continue;
		notes->names[notes->count] = instar_arena_text(arena, name);
		notes->values[notes->count++] = instar_arena_text(arena, json_string_value(value));
	}
	return 0;
}

static void discard(struct instar_target *target)
{
	struct stand_in *stand_in = stand_in_of(target);

	json_decref(stand_in->pending);
	stand_in->pending = blank_layer();
}

static int flush(struct instar_target *target, struct instar_error *err)
{
	struct stand_in *stand_in = stand_in_of(target);
	const char *key;
	json_t *part;

	(void)err;
	json_object_foreach (stand_in->pending, key, part)
		(json_is_array(part) ? json_array_extend : json_object_update)(
			json_object_get(stand_in->flushed, key), part);
	discard(target);
	return 0;
}

static int announce(struct instar_target *target, const struct instar_origin *origin, const char *statement,
	const struct instar_table_change *change, struct instar_error *err)
{
	(void)origin;
	(void)statement;
	(void)err;
	report_add_change(stand_in_of(target)->pending, "events", change);
	return 0;
}

static const char *type_for(const struct instar_target *target, struct instar_arena *arena, const char *engine,
	const struct instar_type *type)
{
	const struct stand_in *stand_in = (const struct stand_in *)target;

	return plugin_of(stand_in)->type_for(stand_in->observed->target, arena, engine, type);
}

static int shares_source(struct instar_target *target, const char *journal_id, struct instar_error *err)
{
	struct stand_in *stand_in = stand_in_of(target);

	return stand_in->real ? plugin_of(stand_in)->shares_source(stand_in->real, journal_id, err) : 0;
}

/* The caller has put the stand-in there. */
static int stay_open(
	const struct instar_target_options *options, struct instar_target **target, struct instar_error *err)
{
	(void)options;
	(void)target;
	(void)err;
	return 0;
}

void stand_in_open(
	struct stand_in *stand_in, const struct observed_target *observed, bool is_empty, struct instar_writer *writer)
{
	const struct instar_writer *plugin = &observed->plugin.writer;

	*stand_in = (struct stand_in){ observed, is_empty ? NULL : observed->target, blank_layer(), blank_layer() };
	for (size_t i = 0; !is_empty && i < observed->notes.count; i++)
		instar_json_set_text(json_object_get(stand_in->flushed, "notes"), observed->notes.names[i],
			observed->notes.values[i]);
	*writer = (struct instar_writer){
		.size = sizeof(*writer),
		.abilities = plugin->abilities,
		.open = stay_open,
		.close = discard,
		.load = load,
		.save = save,
		.flush = flush,
		.announce = announce,
		.type_for = plugin->type_for ? type_for : NULL,
		.describe = describe,
		.has_rows = has_rows,
		.alter = alter,
		.shares_source = plugin->shares_source ? shares_source : NULL,
		.render = plugin->render,
		.test_for = plugin->test_for,
		.fit_row = plugin->fit_row,
	};
}

void stand_in_close(struct stand_in *stand_in)
{
	json_decref(stand_in->flushed);
	json_decref(stand_in->pending);
}

void stand_in_tell(struct stand_in *stand_in, json_t *outcome)
{
	static const char *const keys[] = { "sql", "events" };

	for (size_t i = 0; i < INSTAR_COUNT(keys); i++) {
		json_t *list = json_object_get(stand_in->flushed, keys[i]);

		if (outcome && json_array_size(list))
			json_array_extend(report_list(outcome, keys[i]), list);
		json_array_clear(list);
	}
}
