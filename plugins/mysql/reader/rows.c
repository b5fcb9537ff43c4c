/* rows.c - decode the images in a rows event */
#include "reader/source.h"

enum {
	ROWS_WITHOUT_FOREIGN_KEY_CHECKS = 0x2,
	PARTIAL_JSON_UPDATES = 0x1,
};

struct rows_form {
	uint8_t type;
	enum instar_op op;
	bool has_extra_data;
	bool is_compressed;
};

static const struct rows_form forms[] = {
	{ BINLOG_WRITE_ROWS_V1, INSTAR_INSERT, false, false },
	{ BINLOG_UPDATE_ROWS_V1, INSTAR_UPDATE, false, false },
	{ BINLOG_DELETE_ROWS_V1, INSTAR_DELETE, false, false },
	{ BINLOG_WRITE_ROWS, INSTAR_INSERT, true, false },
	{ BINLOG_UPDATE_ROWS, INSTAR_UPDATE, true, false },
	{ BINLOG_DELETE_ROWS, INSTAR_DELETE, true, false },
	{ BINLOG_PARTIAL_UPDATE_ROWS, INSTAR_UPDATE, true, false },
	{ BINLOG_COMPRESSED_WRITE_ROWS_V1, INSTAR_INSERT, false, true },
	{ BINLOG_COMPRESSED_UPDATE_ROWS_V1, INSTAR_UPDATE, false, true },
	{ BINLOG_COMPRESSED_DELETE_ROWS_V1, INSTAR_DELETE, false, true },
	{ BINLOG_COMPRESSED_WRITE_ROWS, INSTAR_INSERT, true, true },
	{ BINLOG_COMPRESSED_UPDATE_ROWS, INSTAR_UPDATE, true, true },
	{ BINLOG_COMPRESSED_DELETE_ROWS, INSTAR_DELETE, true, true },
};

/* The event that is being decoded. */
struct rows {
	const struct event *event;
	struct mapped_table *mapped;
	struct wire wire;
	bool needs_old_row;  /* the new image may rest on any of its values */
	struct span patched; /* a bit for each JSON column that has changes in place of its value; or empty */
	bool lacks_document; /* that such changes apply to */
};

static const struct rows_form *form_of(uint8_t type)
{
	for (size_t i = 0; i < INSTAR_COUNT(forms); i++) {
		if (forms[i].type == type)
			return &forms[i];
	}
	return NULL;
}

bool rows_is_event(uint8_t type)
{
	return form_of(type) != NULL;
}

static bool has_bit(struct span bits, size_t index)
{
	return index / 8 < span_length(bits) && bits.at[index / 8] >> index % 8 & 1;
}

static struct span take_bits(struct wire *wire, size_t count)
{
	return wire_bytes(wire, (count + 7) / 8);
}

/* Which columns the images on one side have. */
struct presence {
	struct span bits;
	size_t count;
};

static struct presence take_presence(struct wire *wire, size_t column_count)
{
	struct presence presence = { .bits = take_bits(wire, column_count) };

	for (size_t i = 0; i < column_count; i++)
		presence.count += has_bit(presence.bits, i);
	return presence;
}

static int fail_in_column(const struct rows *rows, const struct mapped_column *column, struct instar_error *err)
{
	const struct schema_table *table = rows->mapped->table;

	return instar_context(err, "column \"%s\" of table %s.%s", column->column->name, table->database, table->name);
}

static bool skip_value(const struct mapped_column *column, struct span *image)
{
	return column->column ? cell_column_skip(&column->cell, image) : cell_skip(column->cell.layout, image);
}

static int take_value(struct rows *rows, const struct mapped_column *column, bool is_patch, struct image *image,
	struct instar_error *err)
{
	const struct instar_value *old = &rows->mapped->before.values[column->slot];
	bool is_wanted = image == &rows->mapped->after || rows->needs_old_row ? column->is_wanted : column->identifies;
	size_t start = image->text.length;

	if (is_wanted && is_patch && old->state != INSTAR_PRESENT) {
		rows->lacks_document = true;
		is_wanted = false;
	}
	if (!is_wanted)
		return skip_value(column, &rows->wire.rest) ? 0 : event_fail(rows->event, err);
	int rc = is_patch ? cell_patch_json(&column->cell, &rows->wire.rest, old, &image->text, err)
			  : cell_decode(&column->cell, &rows->wire.rest, &image->text, err);
	if (rc == 0 && image->text.length - start > UINT32_MAX)
		rc = instar_fail(err, INSTAR_HALT, "a value is larger than the limit of 4GB as text");
	if (rc < 0)
		return fail_in_column(rows, column, err);
	image->starts[column->slot] = start;
	image->values[column->slot] =
		(struct instar_value){ .length = (uint32_t)(image->text.length - start), .state = INSTAR_PRESENT };
	return 0;
}

static int take_image(struct rows *rows, struct presence presence, struct image *image, struct instar_error *err)
{
	const struct mapped_table *mapped = rows->mapped;
	struct span nulls = take_bits(&rows->wire, presence.count);
	size_t present = 0;
	size_t documents = 0;

	if (rows->wire.broken)
		return event_fail(rows->event, err);
	instar_buffer_clear(&image->text);
	for (size_t i = 0; i < mapped->column_count; i++) {
		const struct mapped_column *column = &mapped->columns[i];
		bool is_patch = column->cell.layout.wire_type == WIRE_JSON && has_bit(rows->patched, documents++);

		image->values[column->slot] = (struct instar_value){ .state = INSTAR_UNCHANGED };
		if (!has_bit(presence.bits, i))
			continue;
		if (has_bit(nulls, present++))
			image->values[column->slot].state = INSTAR_NULL;
		else if (take_value(rows, column, is_patch, image, err) < 0)
			return -1;
	}
	const char *text = instar_buffer_text(&image->text);
	for (size_t slot = 0; slot < mapped->column_count; slot++) {
		if (image->values[slot].state == INSTAR_PRESENT)
			image->values[slot].data = text + image->starts[slot];
	}
	return 0;
}

static int take_row(
	struct rows *rows, enum instar_op op, struct presence before, struct presence after, struct instar_error *err)
{
	rows->patched = (struct span){ 0 };
	if (op != INSTAR_INSERT && take_image(rows, before, &rows->mapped->before, err) < 0)
		return -1;
	if (rows->event->type == BINLOG_PARTIAL_UPDATE_ROWS && wire_packed(&rows->wire) & PARTIAL_JSON_UPDATES)
		rows->patched = take_bits(&rows->wire, rows->mapped->json_count);
	return op == INSTAR_DELETE ? 0 : take_image(rows, after, &rows->mapped->after, err);
}

static bool has_any_input(const struct mapped_table *mapped, struct presence after, const struct schema_column *column)
{
	for (size_t i = 0; i < mapped->table->column_count; i++) {
		if (has_bit(after.bits, i) && instar_ids_contain(&column->inputs, mapped->table->columns[i].id))
			return true;
	}
	return false;
}

/* MariaDB's partial images of an update leave out two kinds of value that did change: a virtual column's, and the
 * default that a REPLACE gave. */
static bool hides_changes(const struct instar_source *source, const struct mapped_table *mapped, struct presence after)
{
	if (!source->control.flavor.mariadb || after.count == mapped->column_count)
		return false;
	for (size_t i = 0; i < mapped->table->column_count; i++) {
		const struct schema_column *column = mapped->columns[i].column;

		if (has_bit(after.bits, i) || !mapped->columns[i].is_wanted)
			continue;
		if (source->transaction.work.may_replace || !source->transaction.work.is_annotated ||
			(column->generation == GENERATED_VIRTUAL && has_any_input(mapped, after, column)))
			return true;
	}
	return false;
}

static int take_rows(struct instar_source *source, struct rows *rows, uint64_t flags, struct instar_error *err)
{
	const struct rows_form *form = form_of(rows->event->type);
	struct mapped_table *mapped = rows->mapped;
	bool cascades = mapped->starts_cascades && !(flags & ROWS_WITHOUT_FOREIGN_KEY_CHECKS);

	/* That length counts itself. */
	wire_bytes(&rows->wire, form->has_extra_data ? wire_number(&rows->wire, 2) - 2 : 0);
	uint64_t column_count = wire_packed(&rows->wire);
	struct presence before = take_presence(&rows->wire, mapped->column_count);
	struct presence after = form->op == INSTAR_UPDATE ? take_presence(&rows->wire, mapped->column_count) : before;
	if (rows->wire.broken || column_count != mapped->column_count ||
		(form->is_compressed && !inflate_tail(&rows->wire.rest, &source->inflated)))
		return event_fail(rows->event, err);
	rows->needs_old_row = form->type == BINLOG_PARTIAL_UPDATE_ROWS;

	/* A minimal image of a row of defaults has no bytes, so nothing tells how many such rows there are. */
	if (!before.count && !after.count)
		return row_recopy(source, mapped, err);
	if (form->op == INSTAR_UPDATE && hides_changes(source, mapped, after) && row_recopy(source, mapped, err) < 0)
		return -1;
	while (!wire_is_over(&rows->wire)) {
		if (take_row(rows, form->op, before, after, err) < 0 ||
			(rows->lacks_document && row_recopy(source, mapped, err) < 0) ||
			row_deliver(source, mapped, form->op, cascades, err) < 0)
			return -1;
	}
	return 0;
}

int rows_deliver(struct instar_source *source, const struct event *event, bool is_undone, struct instar_error *err)
{
	struct rows rows = { .event = event, .wire.rest = event->body };
	uint64_t number = wire_number(&rows.wire, 6);
	uint64_t flags = wire_number(&rows.wire, 2);

	rows.mapped = instar_map_get(&source->mapped, number);
	if (!rows.mapped || source->mapped_revision != schema_revision(source->schema))
		return instar_fail(err, INSTAR_HALT, "the binary log has rows with no table map before them");
	if (rows.mapped->merges)
		return engines_recopy_members(source, err);
	if (!rows.mapped->table || (is_undone && rows.mapped->is_transactional))
		return 0;
	return take_rows(source, &rows, flags, err);
}
