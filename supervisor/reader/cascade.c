/* cascade.c - put a cascade in the stream, after any chunk that it would otherwise pass by
 *
 * Which rows a cascade hits may show only on a target, so a chunk cannot be corrected for it as it is for a row.
 * Instead the stream waits until the chunk is read, and a chunk whose snapshot missed the cascade goes first. */
#include "reader/reader.h"

/* Marks the steps that find their rows through the rows of `table_id`. */
static bool *dependent_steps(struct instar_arena *arena, const struct instar_cascade *cascade, uint64_t table_id)
{
	bool *depends = INSTAR_NEW(arena, bool, cascade->step_count);

	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		for (size_t i = 0; i < cascade->step_count; i++) {
			const struct instar_cascade_step *step = &cascade->steps[i];

			for (size_t j = 0; (depends[i] || step->table_id == table_id) && j < step->next.count; j++) {
				uint32_t next = step->next.items[j];

				/* The first row's values come with the cascade, though not its children's spellings. */
				if (depends[next] || (!i && cascade->steps[next].match == INSTAR_MATCH_SPELLING))
					continue;
				depends[next] = true;
				has_grown = true;
			}
		}
	}
	return depends;
}

/* Whether a target that has only a part of the table cannot follow: rows come from the part that it lacks, or are
 * found through it. */
static bool needs_all_rows(const struct instar_cascade *cascade, const struct instar_table *table)
{
	struct instar_arena arena = { 0 };
	const bool *depends = dependent_steps(&arena, cascade, table->id);
	bool needs = false;

	for (size_t i = 1; i < cascade->step_count; i++) {
		if (cascade->steps[i].table_id == table->id)
			needs |= depends[i] || instar_step_sets_any(&cascade->steps[i], &table->key);
	}
	instar_arena_free(&arena);
	return needs && instar_table_is_keyed(table);
}

static int make_way_for(
	struct instar_stream *reader, const struct instar_cascade *cascade, uint64_t table_id, struct instar_error *err)
{
	struct copy *copy = instar_map_get(&reader->copies.running, table_id);

	if (!copy)
		return 0;
	if (!copy->is_whole && needs_all_rows(cascade, catalog_table(&reader->catalog, table_id)))
		copies_make_whole(copy);
	return copies_overtake(reader, copy, err);
}

static bool is_omitted(const struct instar_stream *reader, uint64_t table_id, uint32_t column_id)
{
	return !instar_table_column(catalog_table(&reader->catalog, table_id), column_id);
}

/* A value is as private as any omitted column that has it. */
static bool is_private(const struct instar_stream *reader, const struct instar_cascade *cascade, size_t index)
{
	const struct instar_cascade_step *first = &cascade->steps[0];
	bool omitted = is_omitted(reader, first->table_id, first->columns.items[index]);

	for (size_t i = 0; i < first->next.count; i++) {
		const struct instar_cascade_step *step = &cascade->steps[first->next.items[i]];
		size_t place = instar_ids_index(&step->referenced, first->columns.items[index]);

		omitted |=
			place < step->columns.count && is_omitted(reader, step->table_id, step->columns.items[place]);
	}
	return omitted;
}

static int journal(struct instar_stream *reader, const struct instar_cascade *cascade, struct instar_error *err)
{
	static const struct instar_value unknown = { .state = INSTAR_UNCHANGED };
	size_t count = cascade->steps[0].columns.count;
	struct instar_arena arena = { 0 };
	struct instar_buffer body = { 0 };
	struct instar_cascade shown = *cascade;

	shown.before = INSTAR_NEW(&arena, struct instar_value, count);
	shown.after = INSTAR_NEW(&arena, struct instar_value, count);
	for (size_t i = 0; i < count; i++) {
		bool hides = is_private(reader, cascade, i);

		shown.before[i] = hides ? unknown : cascade->before[i];
		shown.after[i] = hides ? unknown : cascade->after[i];
	}
	instar_cascade_encode(&body, &shown);
	outflow_add(reader,
		&(struct instar_event){
			.kind = INSTAR_EVENT_CASCADE, .values = body.data, .values_length = body.length });
	instar_buffer_free(&body);
	instar_arena_free(&arena);
	return outflow_spill(reader, err);
}

int cascade_take(struct instar_stream *reader, const struct instar_cascade *cascade, struct instar_error *err)
{
	for (size_t i = 1; reader->copies.running.count && i < cascade->step_count; i++) {
		if (make_way_for(reader, cascade, cascade->steps[i].table_id, err) < 0)
			return -1;
	}
	return journal(reader, cascade, err);
}
