/* overlay.c - a stand-in's tables: the real target's, with what the writer has done laid over them
 *
 * Steps tell which tables there are. A table's shape is its binding's, which a writer saves after every change. */
#include "plan/stand_in.h"

static const char *key_of(
	const struct stand_in *stand_in, struct instar_arena *arena, const char *namespace, const char *name)
{
	const struct instar_abilities *abilities = stand_in->plugin->abilities;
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
	if (!shape->key_is_pending)
		table->key = shape->key;
	for (size_t i = 0; i < table->key.count; i++)
		table->key.items[i] = (uint32_t)(instar_target_slot(shape, shape->key.items[i]) - shape->columns) + 1;
	table->key_deferrable = shape->key_deferrable;
	table->key_name = instar_json_copy(arena, overlay, "key_name");
	if (!table->key_name && table->key.count)
		table->key_name = instar_arena_printf(arena, "%s_pkey", shape->name);
	return table;
}

int overlay_describe(struct instar_target *target, struct instar_arena *arena, const char *namespace, const char *name,
	struct instar_target_table **table, struct instar_error *err)
{
	struct stand_in *stand_in = stand_in_of(target);
	const json_t *overlay = overlay_of(stand_in, key_of(stand_in, arena, namespace, name));

	*table = NULL;
	if (!overlay && stand_in->real)
		return stand_in->plugin->describe(stand_in->real, arena, namespace, name, table, err);
	if (json_is_object(overlay)) {
		*table = as_described(arena, overlay);
		(*table)->namespace = instar_arena_text(arena, namespace);
		(*table)->name = instar_arena_text(arena, name);
	}
	return 0;
}

int overlay_has_rows(struct instar_target *target, const struct instar_target_table *table, struct instar_error *err)
{
	struct stand_in *stand_in = stand_in_of(target);
	struct instar_arena arena = { 0 };
	const json_t *overlay = overlay_of(stand_in, key_of(stand_in, &arena, table->namespace, table->name));

	instar_arena_free(&arena);
	if (!overlay && stand_in->real)
		return stand_in->plugin->has_rows(stand_in->real, table, err);
	return instar_json_flag(overlay, "has_rows");
}

/* A table's overlay, of which the caller has a copy to change; that of a real table is made now. NULL on failure. */
static json_t *lift(struct stand_in *stand_in, const struct instar_target_table *table, struct instar_error *err)
{
	struct instar_target *target = (struct instar_target *)stand_in;
	struct instar_arena arena = { 0 };
	struct instar_target_table *described;
	json_t *overlay = NULL;

	if (overlay_describe(target, &arena, table->namespace, table->name, &described, err) == 0) {
		int rows = described ? overlay_has_rows(target, described, err) : 0;

		overlay = rows < 0 ? NULL : overlay_for(described ? described : table, rows);
	}
	instar_arena_free(&arena);
	return overlay;
}

int overlay_take_step(struct stand_in *stand_in, const struct instar_step *step, struct instar_error *err)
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

/* A table that a copy has filled is taken to have rows. */
int overlay_follow_binding(struct stand_in *stand_in, const struct instar_binding *binding, struct instar_error *err)
{
	if (!binding->exists || binding->detached || stand_in->plugin->abilities->is_log)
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
