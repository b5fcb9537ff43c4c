/* comparing.c - take a copy only to compare it with the target
 *
 * A chunk enters the stream at a place where it is exact, and so is the target once it has applied all before that.
 * A row that the stream has written meanwhile is not in the chunk; the target notes its key, so it is no stray. */
#include "verify/inspection.h"

#include "writer/bad_values.h"

static int match_rows(struct writer *writer, const struct sieve *sieve, struct instar_error *err)
{
	if (sieve_match(writer, sieve, err) < 0)
		return -1;
	findings_add_matches(&writer->inspection->findings, sieve);
	return 0;
}

static bool key_fits(const struct bound_table *bound, const struct instar_value *image)
{
	for (size_t i = 0; i < bound->shape->column_count; i++) {
		if (instar_ids_contain(&bound->shape->key, bound->shape->columns[i].slot) &&
			bad_values_include(bound, i, &image[i]))
			return false;
	}
	return true;
}

/* A row that counts as unfit is not to count as stray too. */
static int expect_unfit(struct writer *writer, struct sieve *sieve, struct instar_error *err)
{
	struct instar_expected_row *rows = INSTAR_NEW(&sieve->arena, struct instar_expected_row, sieve->count);
	bool are_counted = writer->config->on_bad_value != BAD_VALUE_SET_ASIDE && !sieve->comparison.may_lack;
	size_t count = 0;

	for (size_t i = 0; are_counted && i < sieve->count; i++) {
		if (sieve->items[i].unfit && key_fits(sieve->bound, sieve->items[i].image))
			rows[count++].image = sieve->items[i].image;
	}
	return count ? writer->plugin->comparer->expect(writer->target, &sieve->comparison, rows, count, err) : 0;
}

static int count_batch(
	struct writer *writer, struct bound_table *bound, struct instar_batch *batch, struct instar_error *err)
{
	struct sieve sieve = { .bound = bound };
	int rc = sieve_fill(writer, &sieve, batch, true, err);

	if (rc == 0) {
		findings_add_rows(&writer->inspection->findings, &sieve, writer->config->on_bad_value);
		rc = sieve_expect(writer, &sieve, err);
	}
	if (rc == 0 && sieve.comparison.by_key)
		rc = expect_unfit(writer, &sieve, err) < 0 ? -1 : match_rows(writer, &sieve, err);
	instar_arena_free(&sieve.arena);
	return rc;
}

static int name_missing(
	struct writer *writer, struct bound_table *bound, struct instar_batch *batch, struct instar_error *err)
{
	struct sieve sieve = { .bound = bound };

	if (!findings_lack_names(&writer->inspection->findings, DIFFERENCE_MISSING))
		return 0;
	int rc = sieve_fill(writer, &sieve, batch, true, err) < 0 ? -1 : match_rows(writer, &sieve, err);
	instar_arena_free(&sieve.arena);
	return rc;
}

static int take_balance(struct writer *writer, const struct instar_comparison *comparison, struct instar_error *err)
{
	struct instar_balance balance = {
		.strays = { .slots = findings_shown_slots(&writer->scratch, comparison), .limit = MOST_NAMED },
	};

	if (writer->plugin->comparer->balance(writer->target, comparison, &writer->scratch, &balance, err) < 0)
		return -1;
	findings_add_balance(&writer->inspection->findings, comparison, &balance);
	return 0;
}

static int begin(struct writer *writer, const struct bound_table *bound, const struct instar_event *event,
	struct instar_error *err)
{
	struct inspection *inspection = writer->inspection;
	struct instar_comparison comparison = sieve_comparison(writer, bound, true);

	findings_clear(&inspection->findings);
	inspection->copy = event->copy;
	inspection->has_tally = true;
	return writer->plugin->comparer->open_tally(writer->target, &comparison, err);
}

static int take_chunk(struct writer *writer, const struct bound_table *bound, const struct instar_event *event,
	struct instar_error *err)
{
	struct instar_comparison comparison = sieve_comparison(writer, bound, true);
	int rc = sieve_read_chunk(writer, event, count_batch, err);

	/* With no key, it is the whole table. */
	if (rc > 0 && !comparison.by_key)
		rc = take_balance(writer, &comparison, err) < 0 ? -1 : 1;
	if (rc > 0 && !comparison.by_key && writer->inspection->findings.counts[DIFFERENCE_MISSING])
		rc = sieve_read_chunk(writer, event, name_missing, err);
	if (rc == 0)
		return inspection_start_over(writer, err);
	return rc < 0 ? -1 : 0;
}

static int end(struct writer *writer, const struct bound_table *bound, struct instar_error *err)
{
	struct instar_comparison comparison = sieve_comparison(writer, bound, true);
	const struct instar_table *source = catalog_table(&writer->catalog, bound->shape->id);

	if (comparison.by_key && take_balance(writer, &comparison, err) < 0)
		return -1;
	return inspection_answer(writer, findings_to_json(&writer->inspection->findings, source, &comparison), err);
}

int comparing_apply(struct writer *writer, const struct instar_event *event, struct instar_error *err)
{
	const struct inspection *inspection = writer->inspection;
	struct bound_table *bound = instar_map_get(&writer->tables, event->table_id);
	bool begins = event->kind == INSTAR_EVENT_COPY_BEGIN;

	if (!inspection || !inspection->since || event->table_id != inspection->table_id ||
		(!begins && event->copy != inspection->copy))
		return 0;
	/* The reader reads on when it hears that this is committed. */
	progress_touch(writer);
	writer->must_commit = true;
	if (tables_settle(writer, err) < 0)
		return -1;
	int rc = inspection_is_ready(bound) ? inspection_prepare(writer, bound, err) : 0;
	if (rc < 0 || inspection->answer)
		return rc;
	if (!inspection_is_ready(bound))
		return inspection_start_over(writer, err);

	if (begins)
		rc = begin(writer, bound, event, err);
	else
		rc = event->kind == INSTAR_EVENT_CHUNK ? take_chunk(writer, bound, event, err)
						       : end(writer, bound, err);
	/* A table that cannot be compared is no reason to halt. */
	if (rc < 0 && err->kind != INSTAR_RETRY && !writer->has_lost_place)
		return inspection_answer(writer, findings_with_reason(TABLE_FAILED, err->message), err);
	return rc;
}
