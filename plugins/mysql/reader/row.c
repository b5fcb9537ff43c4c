/* row.c - make a row for the host of what the log has, which may be less than whole images */
#include "reader/cascade.h"
#include "reader/source.h"

int row_recopy(struct instar_source *source, const struct mapped_table *mapped, struct instar_error *err)
{
	if (!source->has_told_of_images)
		source->host.notice(source->host.stream,
			instar_arena_printf(&source->arena,
				"table %s.%s is copied again, since the log has too little of its rows: set binlog_row_image = FULL",
				mapped->table->database, mapped->table->name));
	source->has_told_of_images = true;
	return source_recopy(source, mapped->table->id, err);
}

static bool lacks_any(const struct instar_table *table, const struct instar_value *image)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (image[i].state == INSTAR_UNCHANGED && !table->columns[i].omitted)
			return true;
	}
	return false;
}

static void fill_from_defaults(struct mapped_table *mapped)
{
	for (size_t i = 0; i < mapped->table->column_count; i++) {
		const struct schema_column *column = mapped->columns[i].column;
		struct instar_value *value = &mapped->after.values[mapped->columns[i].slot];

		if (value->state != INSTAR_UNCHANGED || column->computed_default ||
			column->generation != NOT_GENERATED || column->auto_increment)
			continue;
		if (column->preset.kind == INSTAR_DEFAULT_VALUE)
			*value = instar_value_of(column->preset.value);
		else if (column->preset.kind == INSTAR_NO_DEFAULT && column->nullable)
			*value = instar_value_of(NULL);
	}
}

static void fill_from_old_row(struct mapped_table *mapped)
{
	for (size_t slot = 0; slot < mapped->column_count; slot++) {
		if (mapped->after.values[slot].state == INSTAR_UNCHANGED)
			mapped->after.values[slot] = mapped->before.values[slot];
	}
}

/* The current version of a row ends at the greatest value that the server has for it. */
static bool is_history(const struct mapped_table *mapped, const struct instar_value *image)
{
	static const char *const endless[] = { "2038-01-19 03:14:07.999999+00", "2106-02-07 06:28:15.999999+00",
		"18446744073709551615" };

	if (!mapped->row_end || image[mapped->row_end->slot].state != INSTAR_PRESENT)
		return false;
	for (size_t i = 0; i < INSTAR_COUNT(endless); i++) {
		struct instar_value end = instar_value_of(endless[i]);

		if (instar_value_equal(&end, &image[mapped->row_end->slot]))
			return false;
	}
	return true;
}

static struct instar_row complete(struct mapped_table *mapped, enum instar_op op)
{
	struct instar_row row = { .op = op };

	if (op == INSTAR_INSERT)
		fill_from_defaults(mapped);
	if (op == INSTAR_UPDATE)
		fill_from_old_row(mapped);
	if (op != INSTAR_INSERT && !is_history(mapped, mapped->before.values))
		row.before = mapped->before.values;
	if (op != INSTAR_DELETE && !is_history(mapped, mapped->after.values))
		row.after = mapped->after.values;
	if (!row.before || !row.after)
		row.op = row.after ? INSTAR_INSERT : INSTAR_DELETE;
	return row;
}

int row_deliver(struct instar_source *source, struct mapped_table *mapped, enum instar_op op, bool cascades,
	struct instar_error *err)
{
	struct instar_row row = complete(mapped, op);

	if (!row.before && !row.after)
		return 0;
	if (cascades && row.before && cascades_follow(source->cascades, mapped->table, &row, err) < 0)
		return -1;

	const struct instar_table *table = source->host.table(source->host.stream, mapped->table->id);
	bool is_keyed = instar_table_is_keyed(table);
	if (!table->selected)
		return 0;
	if ((row.before && !is_keyed && lacks_any(table, row.before)) || (!row.before && lacks_any(table, row.after)))
		return row_recopy(source, mapped, err);
	if (row.after && source->whole_rows && lacks_any(table, row.after)) {
		if (row_recopy(source, mapped, err) < 0)
			return -1;
		table = source->host.table(source->host.stream, mapped->table->id);
	}
	bool may_orphan = mapped->starts_cascades && !cascades;
	if (row.op == INSTAR_UPDATE && is_keyed && !source->whole_rows && !may_orphan && !instar_row_moves(table, &row))
		row.before = NULL;
	return source->host.row(source->host.stream, table, &row, err);
}
