/* pgoutput.c - transactions and rows from the messages of pgoutput, protocol version 1 */
#include "reader/source.h"

#include <inttypes.h>
#include <stdlib.h>

#define MICROSECONDS_FROM_1970_TO_2000 INT64_C(946684800000000)

enum {
	LOG_COLUMNS = 4
};

void pgoutput_begin(struct instar_source *source)
{
	uint64_t shown = source->this_commit.lsn + source->shift;
	char position[24];

	snprintf(position, sizeof(position), "%08" PRIX32 "/%08" PRIX32, (uint32_t)(shown >> 32), (uint32_t)shown);
	source->host.begin(source->host.stream,
		&(struct instar_origin){
			.position = position, .transaction = source->transaction, .time = source->this_commit.time });
}

static int receive_begin(struct instar_source *source, struct wire *wire, struct instar_error *err)
{
	source->this_commit.lsn = wire_number(wire, 8);
	source->this_commit.time = (int64_t)(wire_number(wire, 8) + (uint64_t)MICROSECONDS_FROM_1970_TO_2000);
	source->transaction = wire_number(wire, 4);
	if (wire_check(wire, err) < 0)
		return -1;
	source->in_transaction = true;
	source->has_rows = false;
	if (replay_begin(source, err) < 0)
		return -1;
	if (!source->is_replaying && !source->is_afresh)
		pgoutput_begin(source);
	return 0;
}

static int receive_commit(struct instar_source *source, struct wire *wire, struct instar_error *err)
{
	wire_bytes(wire, 1 + 8);
	uint64_t end = wire_number(wire, 8);

	if (wire_check(wire, err) < 0 || changes_report(source, NULL, err) < 0)
		return -1;
	source->in_transaction = false;
	if (source->is_replaying)
		return replay_reach(source, end, err);
	if (source->is_afresh && refresh_is_idle(source) && afresh_end(source, err) < 0)
		return -1;
	source->position = end;
	source->last_commit = source->has_rows ? source->this_commit : source->last_commit;
	source->has_baseline |= refresh_is_idle(source);
	source->is_in_doubt &= !refresh_is_idle(source);
	return token_commit(source, err);
}

/* With `only_key`, the other columns are sent as NULL, which they need not be. */
static void read_tuple(
	struct wire *wire, const struct relation *relation, bool only_key, struct instar_value *image, size_t width)
{
	for (size_t i = 0; i < width; i++)
		image[i] = (struct instar_value){ .state = INSTAR_UNCHANGED };
	if (wire_number(wire, 2) != relation->column_count)
		wire->broken = true;
	for (size_t i = 0; i < relation->column_count && !wire->broken; i++) {
		struct instar_value *value = &image[relation->columns[i].position];
		uint64_t form = wire_number(wire, 1);

		if (form == 't') {
			value->length = (uint32_t)wire_number(wire, 4);
			value->data = wire_bytes(wire, value->length);
			value->state = INSTAR_PRESENT;
		} else if (form == 'n') {
			value->state = only_key && !relation->columns[i].in_key ? INSTAR_UNCHANGED : INSTAR_NULL;
		} else if (form != 'u') {
			wire->broken = true;
		}
	}
}

static int read_row(struct instar_source *source, struct wire *wire, const struct relation *relation, size_t width,
	struct instar_row *row, struct instar_error *err)
{
	if (source->value_capacity < 2 * width + 1) {
		source->value_capacity = 2 * width + 1;
		source->values = instar_resize(source->values, source->value_capacity * sizeof(*source->values));
	}
	struct instar_value *before = source->values;
	struct instar_value *after = source->values + width;
	uint64_t part = wire_number(wire, 1);

	if (part == 'K' || part == 'O') {
		read_tuple(wire, relation, part == 'K', before, width);
		row->before = before;
		part = row->op == INSTAR_DELETE ? 0 : wire_number(wire, 1);
	}
	if (part == 'N') {
		read_tuple(wire, relation, false, after, width);
		row->after = after;
	}
	if (!(row->op == INSTAR_DELETE ? row->before : row->after))
		wire->broken = true;
	for (size_t i = 0; row->before && row->after && i < width; i++) {
		if (after[i].state == INSTAR_UNCHANGED)
			after[i] = before[i];
	}
	return wire_check(wire, err);
}

static int complete_generated(
	struct instar_source *source, struct relation *relation, const struct instar_row *row, struct instar_error *err)
{
	int rc = 1;

	instar_arena_free(&source->generated);
	if (row->before && relation->identity == 'f')
		rc = generated_compute(source, relation, source->values, err);
	if (rc > 0 && row->after)
		rc = generated_compute(source, relation, source->values + relation->table->column_count, err);
	return rc;
}

static int receive_row(struct instar_source *source, struct wire *wire, enum instar_op op, struct instar_error *err)
{
	struct relation *relation = instar_map_get(&source->relations, wire_number(wire, 4));
	struct instar_row row = { .op = op };

	if (!relation) {
		wire->broken = true;
		return wire_check(wire, err);
	}
	if (relation->is_log && op == INSTAR_INSERT && relation->column_count == LOG_COLUMNS)
		return read_row(source, wire, relation, LOG_COLUMNS, &row, err) < 0
			? -1
			: log_receive(source, row.after, err);
	if (relation->is_ours || source->is_afresh)
		return 0;

	if (!relation->is_vouched && vouch_for(source, relation, err) < 0)
		return -1;
	if (relation->mapped_at != source->changes)
		relation_map(source, relation);
	if (!relation->fits || (relation->table && op != INSTAR_INSERT && !relation->identifies)) {
		refresh_lose_rows(source, relation->oid);
		return 0;
	}
	/* Once a row is lost, later ones could not be applied either. */
	if (!relation->table || (source->lost.count && instar_map_get(&source->lost, relation->oid)))
		return 0;
	if (read_row(source, wire, relation, relation->table->column_count, &row, err) < 0)
		return -1;
	int complete = relation->generator_count ? complete_generated(source, relation, &row, err) : 1;
	if (complete > 0 && (!labels_are_known(relation, row.before) || !labels_are_known(relation, row.after)))
		complete = 0;
	if (complete == 0)
		refresh_lose_rows(source, relation->oid);
	return complete <= 0 ? complete : source->host.row(source->host.stream, relation->table, &row, err);
}

static int receive_truncate(struct instar_source *source, struct wire *wire, struct instar_error *err)
{
	size_t count = wire_number(wire, 4);

	wire_number(wire, 1);
	if (count > (size_t)(wire->end - wire->at) / 4)
		wire->broken = true;
	if (wire_check(wire, err) < 0)
		return -1;
	uint32_t *oids = instar_zalloc(count * sizeof(*oids));
	for (size_t i = 0; i < count; i++)
		oids[i] = (uint32_t)wire_number(wire, 4);
	int rc = source->is_afresh ? 0 : changes_truncate(source, oids, count, err);
	free(oids);
	return rc;
}

int pgoutput_receive(struct instar_source *source, struct wire *wire, struct instar_error *err)
{
	uint64_t kind = wire_number(wire, 1);

	if (source->in_transaction == (kind == 'B'))
		kind = 0;
	if (kind == 'I' || kind == 'U' || kind == 'D' || kind == 'T') {
		source->has_rows = true;
		if (source->is_replaying)
			return replay_row(source, err);
	}
	switch (kind) {
	case 'B':
		return receive_begin(source, wire, err);
	case 'C':
		return receive_commit(source, wire, err);
	case 'R':
		relation_read(source, wire);
		return wire_check(wire, err);
	case 'I':
		return receive_row(source, wire, INSTAR_INSERT, err);
	case 'U':
		return receive_row(source, wire, INSTAR_UPDATE, err);
	case 'D':
		return receive_row(source, wire, INSTAR_DELETE, err);
	case 'T':
		return receive_truncate(source, wire, err);
	case 'O': /* the origin of a transaction that was itself replicated */
	case 'Y': /* a type's name */
		return 0;
	default:
		wire->broken = true;
		return wire_check(wire, err);
	}
}
