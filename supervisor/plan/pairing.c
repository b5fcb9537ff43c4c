/* pairing.c - give a rehearsal's tables, columns and types the ids that the schema history knows them by */
#include "plan/plan.h"

/* Far above the ids that a source gives, so that a new column is never taken for one that a target has kept. */
#define FIRST_NEW_COLUMN UINT32_C(0x40000000)

struct table_pair {
	uint64_t id;
	json_t *columns; /* the history's id for each of the rehearsal's */
};

static const char *key_of_table(struct instar_arena *arena, const struct instar_table *table)
{
	return instar_arena_printf(arena, "%s\n%s", table->namespace, table->name);
}

static const char *key_of_column(struct instar_arena *arena, uint32_t id)
{
	return instar_arena_printf(arena, "%u", (unsigned)id);
}

void pairing_open(struct pairing *pairing, struct history *history, const struct catalog *catalog)
{
	const struct instar_table *table;

	*pairing = (struct pairing){ .known = json_object(), .spellings = json_object(), .history = history };
	for (size_t i = 0; (table = catalog_table_at(catalog, i)); i++)
		instar_json_set_id(pairing->known, key_of_table(&pairing->arena, table), table->id);
}

void pairing_close(struct pairing *pairing)
{
	for (size_t i = 0; i < pairing->tables.count; i++) {
		const struct table_pair *pair = pairing->tables.entries[i].value;

		json_decref(pair->columns);
	}
	instar_map_free(&pairing->tables);
	json_decref(pairing->known);
	json_decref(pairing->spellings);
	instar_arena_free(&pairing->arena);
}

static void pair_spellings(struct pairing *pairing, const char *rehearsed, const char *known)
{
	if (rehearsed && known && !json_object_get(pairing->spellings, rehearsed))
		instar_json_set_text(pairing->spellings, rehearsed, known);
}

static const char *spelling_of(const struct pairing *pairing, const char *rehearsed)
{
	const char *known = rehearsed ? instar_json_text(pairing->spellings, rehearsed) : NULL;

	return known ? known : rehearsed;
}

static void pair_types(struct pairing *pairing, const struct instar_type *rehearsed, const struct instar_type *known)
{
	if (!instar_same(rehearsed->native, known->native) || rehearsed->member_count != known->member_count)
		return;
	pair_spellings(pairing, rehearsed->identity, known->identity);
	for (size_t i = 0; i < known->member_count; i++)
		pair_types(pairing, &rehearsed->members[i].type, &known->members[i].type);
}

static void pair_columns(struct pairing *pairing, struct table_pair *pair, const struct instar_table *rehearsed,
	const struct instar_table *known)
{
	pair_spellings(pairing, rehearsed->definitions, known->definitions);
	for (size_t i = 0; i < rehearsed->column_count; i++) {
		const struct instar_column *column = &rehearsed->columns[i];

		for (size_t j = 0; j < known->column_count; j++) {
			if (!instar_same(column->name, known->columns[j].name))
				continue;
			instar_json_set_id(
				pair->columns, key_of_column(&pairing->arena, column->id), known->columns[j].id);
			pair_types(pairing, &column->type, &known->columns[j].type);
		}
	}
}

/* One that no table has ever had: a target may keep a dropped table under its id. Returns 0 on failure. */
static uint64_t new_table_id(struct pairing *pairing, struct instar_error *err)
{
	for (;;) {
		json_t *rows = history_query(pairing->history, "SELECT 1 FROM versions WHERE table_id = ? LIMIT 1",
			json_pack("[I]", (json_int_t)++pairing->last_new_id), err);

		if (!rows)
			return 0;
		bool is_taken = json_array_size(rows) > 0;
		json_decref(rows);
		if (!is_taken)
			return pairing->last_new_id;
	}
}

static struct table_pair *pair_of(struct pairing *pairing, const struct catalog *catalog, bool is_of_today,
	const struct instar_table_change *change, struct instar_error *err)
{
	struct table_pair *pair = instar_map_get(&pairing->tables, change->table_id);
	const struct instar_table *known = NULL;

	if (pair)
		return pair;
	if (is_of_today && change->after) {
		const char *key = key_of_table(&pairing->arena, change->after);

		known = catalog_table(catalog, instar_json_id(pairing->known, key));
		json_object_del(pairing->known, key);
	}
	pair = INSTAR_NEW(&pairing->arena, struct table_pair, 1);
	pair->id = known ? known->id : new_table_id(pairing, err);
	if (!pair->id)
		return NULL;
	pair->columns = json_object();
	instar_map_put(&pairing->tables, change->table_id, pair);
	if (known)
		pair_columns(pairing, pair, change->after, known);
	return pair;
}

static uint32_t column_id(struct instar_arena *arena, const struct table_pair *pair, uint32_t rehearsed)
{
	uint64_t known = instar_json_id(pair->columns, key_of_column(arena, rehearsed));

	return known ? (uint32_t)known : FIRST_NEW_COLUMN + rehearsed;
}

static void translate_ids(struct instar_arena *arena, const struct table_pair *pair, struct instar_ids *ids)
{
	for (size_t i = 0; i < ids->count; i++)
		ids->items[i] = column_id(arena, pair, ids->items[i]);
}

static void translate_type(const struct pairing *pairing, struct instar_arena *arena, struct instar_type *type)
{
	struct instar_member *members = INSTAR_NEW(arena, struct instar_member, type->member_count);

	type->identity = spelling_of(pairing, type->identity);
	for (size_t i = 0; i < type->member_count; i++) {
		members[i] = type->members[i];
		translate_type(pairing, arena, &members[i].type);
	}
	type->members = members;
}

static struct instar_table *translate_table(const struct pairing *pairing, struct instar_arena *arena,
	const struct table_pair *pair, const struct instar_table *rehearsed)
{
	json_t *json = instar_table_to_json(rehearsed);
	struct instar_table *table = instar_table_from_json(arena, json);

	json_decref(json);
	table->id = pair->id;
	table->reader_data = NULL;
	table->definitions = spelling_of(pairing, table->definitions);
	translate_ids(arena, pair, &table->key);
	for (size_t i = 0; i < table->index_count; i++)
		translate_ids(arena, pair, &table->indexes[i].columns);
	for (size_t i = 0; i < table->column_count; i++) {
		table->columns[i].id = column_id(arena, pair, table->columns[i].id);
		translate_type(pairing, arena, &table->columns[i].type);
	}
	return table;
}

int pairing_translate(struct pairing *pairing, struct instar_arena *arena, const struct catalog *catalog,
	bool is_of_today, struct instar_table_change *change, struct instar_error *err)
{
	const struct table_pair *pair = pair_of(pairing, catalog, is_of_today, change, err);
	struct instar_column_effect *effects = INSTAR_NEW(arena, struct instar_column_effect, change->effect_count);

	if (!pair)
		return -1;
	for (size_t i = 0; i < change->effect_count; i++) {
		effects[i] = change->effects[i];
		effects[i].column_id = column_id(arena, pair, effects[i].column_id);
	}
	change->effects = effects;
	change->table_id = pair->id;
	change->after = change->after ? translate_table(pairing, arena, pair, change->after) : NULL;
	return 0;
}
