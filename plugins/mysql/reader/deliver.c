/* deliver.c - hand a committed transaction to the host, an event at a time */
#include "reader/source.h"

static int recopy_all(struct instar_source *source, struct instar_error *err)
{
	const struct schema_table *table;

	for (size_t i = 0; (table = schema_table_at(source->schema, i)); i++) {
		if (source_recopy(source, table->id, err) < 0)
			return -1;
	}
	return 0;
}

int deliver_start(struct instar_source *source, struct instar_error *err)
{
	source->is_delivering = true;
	source->next_undone = 0;
	table_map_trim(source);
	source_begin(source, source->transaction.opening.time);
	return source->transaction.is_unseen ? recopy_all(source, err) : 0;
}

static bool is_undone(struct instar_source *source, uint64_t offset)
{
	const struct work *work = &source->transaction.work;

	while (source->next_undone < work->undone_count && work->undone[source->next_undone].end <= offset)
		source->next_undone++;
	return source->next_undone < work->undone_count && work->undone[source->next_undone].start <= offset;
}

static int deliver_event(
	struct instar_source *source, const struct event *event, uint64_t offset, struct instar_error *err)
{
	if (event->type == BINLOG_TABLE_MAP)
		return table_map_take(source, event, err);
	if (rows_is_event(event->type))
		return rows_deliver(source, event, is_undone(source, offset), err);
	return statement_deliver(source, event, err);
}

static int explain(const struct instar_source *source, struct instar_error *err)
{
	char position[INSTAR_POSITION_SIZE];

	place_to_position(source->at, source->token.epoch, position);
	if (err->kind == INSTAR_HALT)
		instar_context(err, "at %s", position);
	return source_suggest_resync(source, err);
}

int deliver_next(struct instar_source *source, struct instar_error *err)
{
	struct spool *spool = &source->transaction.work.spool;
	uint64_t offset = spool->read_offset;
	struct event event;
	int found = spool_next(spool, &event, err);

	if (found < 0)
		return -1;
	if (found)
		return deliver_event(source, &event, offset, err) < 0 ? explain(source, err)
								      : (int)span_length(event.bytes);
	source->is_delivering = false;
	stream_pass_transaction(source);
	gather_reset(&source->transaction);
	return source_commit(source, err) < 0 ? -1 : EVENT_HEADER_BYTES;
}
