/* table_map.c - tie a table map's number to a table of the schema, and check that the two agree */
#include "reader/cascade.h"
#include "reader/source.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
	NUMBER_BYTES = 6,
	METADATA_NAMES = 4,
	MOST_MAPPED = 20000, /* the server numbers a table anew each time that it opens it */
};

static void free_mapped(struct mapped_table *mapped)
{
	if (!mapped)
		return;
	instar_buffer_free(&mapped->before.text);
	instar_buffer_free(&mapped->after.text);
	instar_arena_free(&mapped->arena);
	free(mapped);
}

void table_map_clear(struct instar_source *source)
{
	for (size_t i = 0; i < source->mapped.count; i++)
		free_mapped(source->mapped.entries[i].value);
	instar_map_free(&source->mapped);
}

static int fail_unlike(const struct schema_table *table, const char *difference, struct instar_error *err)
{
	instar_fail(err, INSTAR_HALT, "rows of table %s.%s do not fit the table as instar knows it: %s",
		table->database, table->name, difference);
	return instar_detail(err, "It may have been altered in a session with sql_log_bin off.");
}

static int fail_column(struct mapped_table *mapped, size_t index, const char *what, struct instar_error *err)
{
	const struct schema_table *table = mapped->table;

	return fail_unlike(table,
		instar_arena_printf(&mapped->arena, "column \"%s\" has another %s", table->columns[index].name, what),
		err);
}

/* The server gives them only with binlog_row_metadata = FULL. */
static int check_names(struct mapped_table *mapped, struct wire *metadata, struct instar_error *err)
{
	struct wire names = { 0 };

	while (!wire_is_over(metadata)) {
		uint64_t kind = wire_number(metadata, 1);
		struct span content = wire_bytes(metadata, wire_packed(metadata));

		if (kind == METADATA_NAMES)
			names.rest = content;
	}
	for (size_t i = 0; i < mapped->table->column_count && !wire_is_over(&names); i++) {
		const char *name = wire_text(&mapped->arena, wire_bytes(&names, wire_packed(&names)));

		if (strcasecmp(name, mapped->table->columns[i].name) != 0)
			return fail_column(mapped, i, "name", err);
	}
	return 0;
}

static int read_layouts(struct instar_source *source, struct mapped_table *mapped, struct span types,
	struct span metadata, struct instar_error *err)
{
	const struct schema_table *table = mapped->table;

	for (size_t i = 0; i < mapped->column_count; i++) {
		struct mapped_column *column = &mapped->columns[i];

		if (i < table->column_count) {
			column->column = &table->columns[i];
			column->cell = cell_column_of(&column->column->type, source->charsets);
		} else if (!source->control.flavor.mariadb || types.at[i] != WIRE_BIGINT) {
			return fail_unlike(table, "they have more columns", err);
		}
		if (!cell_layout_read(types.at[i], &metadata, &column->cell.layout))
			return fail_unlike(table, "they have a type that is unknown", err);
		if (column->column && !cell_layout_fits(&column->cell))
			return fail_column(mapped, i, "type", err);
		mapped->json_count += types.at[i] == WIRE_JSON;
	}
	return 0;
}

static struct image new_image(struct mapped_table *mapped)
{
	return (struct image){
		.values = INSTAR_NEW(&mapped->arena, struct instar_value, mapped->column_count),
		.starts = INSTAR_NEW(&mapped->arena, size_t, mapped->column_count),
	};
}

static void assign_slots(
	const struct instar_source *source, struct mapped_table *mapped, const struct instar_table *model)
{
	bool needs_old_row = source->whole_rows || mapped->starts_cascades || !instar_table_is_keyed(model);
	size_t next_visible = 0;
	size_t next_internal = model->column_count;

	for (size_t i = 0; i < mapped->column_count; i++) {
		struct mapped_column *mapping = &mapped->columns[i];
		const struct schema_column *column = mapping->column;
		bool is_visible = column && !column->internal;
		bool is_row_end = column && column->generation == GENERATED_ROW_END;

		mapping->slot = is_visible ? next_visible++ : next_internal++;
		mapping->is_wanted = is_row_end ||
			(is_visible && (mapped->starts_cascades || !model->columns[mapping->slot].omitted));
		mapping->identifies = mapping->is_wanted &&
			(needs_old_row || is_row_end || instar_ids_contain(&model->key, column->id));
		if (is_row_end)
			mapped->row_end = mapping;
	}
	mapped->before = new_image(mapped);
	mapped->after = new_image(mapped);
}

static int map_columns(
	struct instar_source *source, struct mapped_table *mapped, struct wire *wire, struct instar_error *err)
{
	const struct schema_table *table = mapped->table;
	struct span types = wire_bytes(wire, wire_packed(wire));
	struct span metadata = wire_bytes(wire, wire_packed(wire));

	mapped->column_count = span_length(types);
	wire_bytes(wire, (mapped->column_count + 7) / 8);
	if (wire->broken || mapped->column_count < table->column_count)
		return fail_unlike(table, "they have fewer columns", err);
	mapped->columns = INSTAR_NEW(&mapped->arena, struct mapped_column, mapped->column_count);
	mapped->is_transactional = engine_rolls_back(table);
	if (read_layouts(source, mapped, types, metadata, err) < 0 || check_names(mapped, wire, err) < 0)
		return -1;
	assign_slots(source, mapped, source->host.table(source->host.stream, table->id));
	return 0;
}

static const char *take_name(struct mapped_table *mapped, struct wire *wire)
{
	const char *name = wire_text(&mapped->arena, wire_counted(wire));

	wire_bytes(wire, 1);
	return name;
}

/* Rows of a table that is unknown or lost are passed over: it is copied when a survey has found it. */
static int map_table(
	struct instar_source *source, struct mapped_table *mapped, const struct event *event, struct instar_error *err)
{
	struct wire wire = { .rest = mapped->definition };
	struct table_name name;

	name.database = take_name(mapped, &wire);
	name.name = take_name(mapped, &wire);
	if (wire.broken)
		return event_fail(event, err);
	const struct schema_table *table = schema_find(source->schema, name.database, name.name);
	if (!table || table->lost) {
		survey_suspect(source, name);
		/* By the time of the survey, it may be gone or a parent no more. */
		return parents_recopy_descendants(source, name, err);
	}
	mapped->starts_cascades = !source->logs_cascades && cascades_start_at(source->cascades, table);
	mapped->merges = engine_merges(table);
	if (engine_discards_rows(table) || (!mapped->starts_cascades && !source_selects(source, name)))
		return 0;
	mapped->table = table;
	return map_columns(source, mapped, &wire, err);
}

int table_map_take(struct instar_source *source, const struct event *event, struct instar_error *err)
{
	struct wire wire = { .rest = event->body };
	uint64_t number = wire_number(&wire, NUMBER_BYTES);

	wire_bytes(&wire, 2);
	if (source->mapped_revision != schema_revision(source->schema))
		table_map_clear(source);
	source->mapped_revision = schema_revision(source->schema);

	size_t length = span_length(wire.rest);
	struct mapped_table *mapped = instar_map_get(&source->mapped, number);
	if (mapped && span_length(mapped->definition) == length &&
		memcmp(mapped->definition.at, wire.rest.at, length) == 0)
		return 0;
	mapped = instar_zalloc(sizeof(*mapped));
	mapped->definition = span_of(wire_text(&mapped->arena, wire.rest), length);
	free_mapped(instar_map_put(&source->mapped, number, mapped));
	return map_table(source, mapped, event, err);
}

void table_map_trim(struct instar_source *source)
{
	if (source->mapped.count > MOST_MAPPED)
		table_map_clear(source);
}
