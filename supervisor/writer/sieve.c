/* sieve.c - a chunk's rows, a batch at a time, and what the target is to hold of them */
#include "writer/sieve.h"

#include "writer/bad_values.h"
#include "writer/projection.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static size_t count_events(struct instar_batch batch)
{
	struct instar_event event;
	size_t count = 0;

	while (instar_batch_next(&batch, &event) > 0)
		count++;
	return count;
}

static void find_chunk(const struct writer *writer, const struct instar_event *event, char path[CHUNK_PATH_SIZE])
{
	batch_file_chunk_path(path, writer->worker->pipeline->name, writer->checkpoint.place.batch, event->table_id);
}

bool sieve_has_chunk(const struct writer *writer, const struct instar_event *event)
{
	char path[CHUNK_PATH_SIZE];

	find_chunk(writer, event, path);
	return !event->count || access(path, F_OK) == 0 || errno != ENOENT;
}

int sieve_read_chunk(
	struct writer *writer, const struct instar_event *event, batch_taker take, struct instar_error *err)
{
	struct bound_table *bound = instar_map_get(&writer->tables, event->table_id);
	struct batch_file file = { 0 };
	struct instar_batch batch;
	enum batch_file_result result;
	char path[CHUNK_PATH_SIZE];
	uint64_t count = 0;
	int rc = 0;

	if (!event->count)
		return 1;
	find_chunk(writer, event, path);
	if (batch_file_open(&file, path, O_RDONLY, err) < 0)
		return errno == ENOENT ? 0 : -1;
	while (rc == 0 && (result = batch_file_read(&file, &batch, err)) == BATCH_FILE_READ) {
		count += count_events(batch);
		rc = worker_must_stop() ? instar_fail(err, INSTAR_RETRY, "stopped inside a chunk")
					: take(writer, bound, &batch, err);
	}
	batch_file_close(&file);
	return rc < 0 || result == BATCH_FILE_FAILED ? -1 : count == event->count;
}

struct instar_comparison sieve_comparison(const struct writer *writer, const struct bound_table *bound, bool lenient)
{
	const struct instar_binding *binding = bound->binding;

	return (struct instar_comparison){
		.table = bound->shape,
		.by_key = instar_table_is_keyed(catalog_table(&writer->catalog, binding->table.id)),
		.spares_late = lenient,
		/* Rows that were set aside can be told by their values; those that were never copied cannot. */
		.may_lack = lenient && binding->lacks_rows && !writer->worker->pipeline->source.snapshot,
		.may_keep = lenient && binding->keeps_rows,
	};
}

static int add_item(struct writer *writer, struct sieve *sieve, struct instar_row row, struct instar_error *err)
{
	struct bound_table *bound = sieve->bound;
	struct instar_value *room = INSTAR_NEW(&sieve->arena, struct instar_value, 2 * bound->shape->column_count);
	struct sieve_item *item = &sieve->items[sieve->count++];
	struct projected_row projected;

	item->row = row;
	int wanted = projection_of_row(writer, bound, &row, room, &projected, err);
	if (wanted <= 0)
		return wanted;
	struct instar_value *image = row.after ? projected.after : projected.before;
	item->image = image;
	item->unfit = image && bound->limits ? bad_values_find(writer, bound, image) : NULL;
	if (!image || item->unfit)
		return 0;
	item->expected = &sieve->expected[sieve->expected_count++];
	*item->expected = (struct instar_expected_row){ .image = image, .is_withdrawn = !row.after };
	return 0;
}

static int add_event(
	struct writer *writer, struct sieve *sieve, const struct instar_event *event, struct instar_error *err)
{
	const struct instar_table *source = catalog_table(&writer->catalog, sieve->bound->binding->table.id);
	struct instar_value *values = INSTAR_NEW(&sieve->arena, struct instar_value, 2 * source->column_count);
	struct instar_row row;

	if (rows_decode(writer, event, values, &row, err) < 0)
		return -1;
	if (row.before && add_item(writer, sieve, (struct instar_row){ INSTAR_DELETE, row.before, NULL }, err) < 0)
		return -1;
	row.op = row.op == INSTAR_READ ? INSTAR_READ : INSTAR_INSERT;
	row.before = NULL;
	return row.after ? add_item(writer, sieve, row, err) : 0;
}

int sieve_fill(
	struct writer *writer, struct sieve *sieve, struct instar_batch *batch, bool lenient, struct instar_error *err)
{
	size_t most = 2 * count_events(*batch);
	struct instar_event event;

	if (prepare_table(writer, sieve->bound, err) < 0 || tables_settle(writer, err) < 0)
		return -1;
	sieve->comparison = sieve_comparison(writer, sieve->bound, lenient);
	sieve->items = INSTAR_NEW(&sieve->arena, struct sieve_item, most);
	sieve->expected = INSTAR_NEW(&sieve->arena, struct instar_expected_row, most);
	while (instar_batch_next(batch, &event) > 0) {
		if (add_event(writer, sieve, &event, err) < 0)
			return -1;
	}
	instar_arena_take(&sieve->arena, &writer->scratch);
	return 0;
}

int sieve_expect(struct writer *writer, const struct sieve *sieve, struct instar_error *err)
{
	return writer->plugin->comparer->expect(
		writer->target, &sieve->comparison, sieve->expected, sieve->expected_count, err);
}

int sieve_match(struct writer *writer, const struct sieve *sieve, struct instar_error *err)
{
	return writer->plugin->comparer->match(
		writer->target, &sieve->comparison, sieve->expected, sieve->expected_count, err);
}
