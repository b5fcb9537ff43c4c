/* script.c - keep the imaginary source's tables, and write down its transactions */
#include "conform/script.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char script_unchanged[] = "unchanged";

struct script_table *script_table(struct script *script, const char *ending)
{
	struct script_table *table = INSTAR_NEW(&script->kit->arena, struct script_table, 1);

	table->shape = (struct instar_table){
		.name = target_name_table(script->kit, ending),
		.id = script->table_count + 1,
		.namespace = KIT_NAMESPACE,
		.engine = KIT_ENGINE,
		.in_default_namespace = true,
		.columns = table->columns,
		.key.items = table->key,
	};
	script->tables[script->table_count++] = table;
	return table;
}

struct instar_column *script_add_column(
	struct script_table *table, const char *name, const char *type, const char *fill)
{
	size_t index = table->shape.column_count++;

	table->columns[index] = (struct instar_column){
		.id = ++table->last_column_id, .name = name, .type = script_type(type), .nullable = true
	};
	for (size_t i = 0; i < table->row_count; i++)
		table->rows[i][index] = fill;
	return &table->columns[index];
}

void script_drop_column(struct script_table *table, size_t index)
{
	size_t later = --table->shape.column_count - index;

	memmove(&table->columns[index], &table->columns[index + 1], later * sizeof(*table->columns));
	for (size_t i = 0; i < table->row_count; i++)
		memmove(&table->rows[i][index], &table->rows[i][index + 1], later * sizeof(**table->rows));
}

void script_set_key(struct script_table *table, size_t first, size_t count)
{
	table->shape.key.count = count;
	for (size_t i = 0; i < count; i++) {
		table->key[i] = table->columns[first + i].id;
		table->columns[first + i].nullable = false;
	}
}

static const char **copy_of(struct script *script, const char *const *values)
{
	return memcpy(INSTAR_NEW(&script->kit->arena, const char *, SCRIPT_MOST_COLUMNS), values,
		SCRIPT_MOST_COLUMNS * sizeof(*values));
}

static void expect(struct script *script, const struct script_table *table, struct script_event event)
{
	event.table = table->shape.name;
	event.column_count = table->shape.column_count;
	event.columns = memcpy(INSTAR_NEW(&script->kit->arena, struct instar_column, event.column_count),
		table->columns, event.column_count * sizeof(*table->columns));
	event.image = event.image ? copy_of(script, event.image) : NULL;
	script->events = instar_resize(script->events, (script->event_count + 1) * sizeof(event));
	script->events[script->event_count++] = event;
}

static void add_to_transaction(struct script *script, json_t *event)
{
	if (!script->transaction)
		script->transaction = json_array();
	json_array_append_new(script->transaction, event);
}

void script_change(struct script *script, struct script_table *table, const struct instar_table_change *change)
{
	struct instar_table_change reported = change ? *change : (struct instar_table_change){ 0 };

	reported.table_id = table->shape.id;
	json_t *entry = instar_table_change_to_json(&reported);
	if (!table->is_dropped)
		json_object_set_new(entry, "after", instar_table_to_json(&table->shape));
	add_to_transaction(script, json_pack("{s[o]}", "tables", entry));
	table->changed_in = script->committed + 1;
	if (reported.truncated) {
		table->deleted_count += table->row_count;
		table->row_count = 0;
	}
	if (!reported.discovered)
		expect(script, table, (struct script_event){ .is_change = true });
}

void script_join_changes(struct script *script)
{
	size_t last = json_array_size(script->transaction) - 1;

	json_array_extend(json_object_get(json_array_get(script->transaction, last - 1), "tables"),
		json_object_get(json_array_get(script->transaction, last), "tables"));
	json_array_remove(script->transaction, last);
}

/* An unchanged value is false. */
static json_t *image_to_json(const struct script_table *table, const char *const *values)
{
	json_t *image = values ? json_array() : NULL;

	for (size_t i = 0; values && i < table->shape.column_count; i++) {
		if (values[i] == script_unchanged)
			json_array_append_new(image, json_false());
		else
			json_array_append_new(image, values[i] ? json_string(values[i]) : json_null());
	}
	return image;
}

static void add_row(struct script *script, const struct script_table *table, enum instar_op op,
	const char *const *before, const char *const *after)
{
	add_to_transaction(script,
		json_pack("{sI si so* so*}", "table", (json_int_t)table->shape.id, "op", op, "before",
			image_to_json(table, before), "after", image_to_json(table, after)));
}

static void keep(struct script *script, struct script_table *table, enum instar_op op, const char **values)
{
	if (table->row_count == SCRIPT_MOST_ROWS)
		abort();
	table->rows[table->row_count++] = copy_of(script, values);
	expect(script, table, (struct script_event){ .op = op, .image = values });
}

void script_plant(struct script *script, struct script_table *table, const char **values)
{
	keep(script, table, INSTAR_READ, values);
}

void script_insert(struct script *script, struct script_table *table, const char **values)
{
	keep(script, table, INSTAR_INSERT, values);
	add_row(script, table, INSTAR_INSERT, NULL, values);
}

static size_t find_row(const struct script_table *table, const char *first)
{
	for (size_t i = 0; i < table->row_count; i++) {
		if (instar_same(table->rows[i][0], first))
			return i;
	}
	abort();
}

/* As little of the old row as a source may give. */
static const char **old_image(struct script *script, const struct script_table *table, const char *const *row)
{
	const char **image = copy_of(script, row);

	for (size_t i = 0; table->shape.key.count && !target_is_log(script->kit) && i < table->shape.column_count;
		i++) {
		if (!instar_ids_contain(&table->shape.key, table->columns[i].id))
			image[i] = script_unchanged;
	}
	return image;
}

void script_update(struct script *script, struct script_table *table, const char *first, const char **values)
{
	const char **row = table->rows[find_row(table, first)];
	const char **before = old_image(script, table, row);
	bool is_whole = target_is_log(script->kit) || !table->shape.key.count;
	bool moves = false;

	for (size_t i = 0; i < table->shape.column_count; i++) {
		if (values[i] == script_unchanged)
			continue;
		moves |= instar_ids_contain(&table->shape.key, table->columns[i].id) && !instar_same(row[i], values[i]);
		row[i] = values[i];
	}
	add_row(script, table, INSTAR_UPDATE, is_whole || moves ? before : NULL, is_whole ? row : values);
	expect(script, table, (struct script_event){ .op = INSTAR_UPDATE, .moves = moves, .image = row });
}

void script_delete(struct script *script, struct script_table *table, const char *first)
{
	size_t index = find_row(table, first);

	add_row(script, table, INSTAR_DELETE, old_image(script, table, table->rows[index]), NULL);
	expect(script, table, (struct script_event){ .op = INSTAR_DELETE, .image = table->rows[index] });
	table->rows[index] = table->rows[--table->row_count];
	table->deleted_count++;
}

/* For the copies that are taken before the next commit. */
static json_t *contents(const struct script *script)
{
	json_t *tables = json_array();

	for (size_t i = 0; i < script->table_count; i++) {
		const struct script_table *table = script->tables[i];
		json_t *rows = json_array();

		for (size_t row = 0; !table->is_dropped && row < table->row_count; row++)
			json_array_append_new(rows, image_to_json(table, table->rows[row]));
		json_array_append_new(
			tables, json_pack("{sI so}", "changed_in", (json_int_t)table->changed_in, "rows", rows));
	}
	return tables;
}

int script_commit(struct script *script)
{
	struct kit *kit = script->kit;

	if (!script->transaction)
		return 0;
	const char *draft = instar_arena_printf(&kit->arena, "%s/script/draft", kit->folder);
	const char *path = instar_arena_printf(&kit->arena, "%s/script/%" PRIu64, kit->folder, ++script->committed);
	json_t *json = json_pack("{so so}", "events", script->transaction, "tables", contents(script));
	bool is_written = json_dump_file(json, draft, JSON_COMPACT) == 0 && rename(draft, path) == 0;
	int rc = is_written ? 0 : instar_fail_errno(kit->err, "cannot write %s", path);
	json_decref(json);
	script->transaction = NULL;
	return rc;
}
