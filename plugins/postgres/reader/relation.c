/* relation.c - check each Relation message against the description that is known at its position
 *
 * A table can change with no trigger firing. Rows that do not fit their description are never guessed at. */
#include "reader/source.h"

#include <stdlib.h>
#include <string.h>

static void unmap(struct relation *relation)
{
	for (size_t i = 0; i < relation->enum_count; i++)
		json_decref(relation->enums[i].labels);
	instar_arena_free(&relation->mapping);
	relation->mapped_at = 0;
	relation->generator_count = 0;
	relation->enum_count = 0;
	relation->table = NULL;
}

void relation_free(struct relation *relation)
{
	if (!relation)
		return;
	unmap(relation);
	instar_arena_free(&relation->arena);
	free(relation);
}

void relation_read(struct instar_source *source, struct wire *wire)
{
	struct relation *relation = instar_zalloc(sizeof(*relation));

	relation->oid = (uint32_t)wire_number(wire, 4);
	bool in_our_schema = instar_same(wire_string(wire), "_instar");
	const char *name = wire_string(wire);
	relation->is_log = in_our_schema && instar_same(name, "log");
	relation->is_ours = in_our_schema || strncmp(name, "_instar", strlen("_instar")) == 0;
	relation->identity = (char)wire_number(wire, 1);
	relation->column_count = wire_number(wire, 2);
	if (relation->column_count > (size_t)(wire->end - wire->at)) {
		relation->column_count = 0;
		wire->broken = true;
	}
	relation->columns = INSTAR_NEW(&relation->arena, struct wire_column, relation->column_count);
	for (size_t i = 0; i < relation->column_count; i++) {
		struct wire_column *column = &relation->columns[i];

		column->in_key = wire_number(wire, 1) & 1;
		column->name = instar_arena_text(&relation->arena, wire_string(wire));
		column->type = (uint32_t)wire_number(wire, 4);
		column->modifier = (int32_t)wire_number(wire, 4);
		column->position = i;
	}
	relation_free(instar_map_put(&source->relations, relation->oid, relation));
}

static struct wire_column *wire_column_named(const struct relation *relation, const char *name, size_t likely)
{
	for (size_t i = 0; i < relation->column_count; i++) {
		struct wire_column *column = &relation->columns[(likely + i) % relation->column_count];

		if (instar_same(column->name, name))
			return column;
	}
	return NULL;
}

static void add_generator(
	struct relation *relation, const struct instar_table *table, size_t position, const json_t *json)
{
	struct generator *generator = &relation->generators[relation->generator_count++];
	struct instar_ids inputs = instar_ids_from_json(&relation->mapping, json_object_get(json, "inputs"));

	generator->column = position;
	generator->query = instar_arena_text(&relation->mapping, instar_json_text(json, "query"));
	generator->objects = instar_arena_text(&relation->mapping, instar_json_text(json, "objects"));
	generator->names = instar_arena_text(&relation->mapping, instar_json_text(json, "names"));
	generator->inputs = INSTAR_NEW(&relation->mapping, size_t, inputs.count);
	for (size_t i = 0; i < table->column_count; i++) {
		if (instar_ids_contain(&inputs, table->columns[i].id))
			generator->inputs[generator->input_count++] = i;
	}
}

/* A partition has its root's columns, but perhaps in another order. */
static bool map_columns(struct relation *relation, const struct instar_table *table, const json_t *description)
{
	const json_t *columns = json_object_get(description, "columns");
	bool by_key = relation->identity != 'n' && instar_table_is_keyed(table);
	size_t mapped = 0;

	relation->generators = INSTAR_NEW(&relation->mapping, struct generator, table->column_count);
	for (size_t i = 0; i < table->column_count; i++) {
		const json_t *type = json_object_get(json_array_get(columns, i), "type");
		const json_t *generator = json_object_get(json_array_get(columns, i), "generator");
		struct wire_column *column = wire_column_named(relation, table->columns[i].name, mapped);

		by_key &= (column && column->in_key) == instar_ids_contain(&table->key, table->columns[i].id);
		if (!column && generator) {
			if (!table->columns[i].omitted)
				add_generator(relation, table, i, generator);
			continue;
		}
		if (!column || column->type != instar_json_id(type, "oid") ||
			column->modifier != instar_json_int(type, "modifier"))
			return false;
		if (description_oid(table) == relation->oid && column != &relation->columns[mapped])
			return false;
		column->position = i;
		mapped++;
	}
	relation->identifies = relation->identity == 'f' || by_key;
	return mapped == relation->column_count;
}

bool relation_fits(struct relation *relation, const struct instar_table *known, const char *text)
{
	json_t *description = instar_json_parse(text + DIGEST_LENGTH);

	unmap(relation);
	const struct instar_table *table = description_to_table(&relation->mapping, known->id, text, description);
	/* A target could not use an enum's new label in the transaction that adds it. */
	bool fits = !table->hidden && instar_same(known->definitions, table->definitions) &&
		map_columns(relation, table, description);
	unmap(relation);
	json_decref(description);
	return fits;
}

void relation_map(struct instar_source *source, struct relation *relation)
{
	const struct instar_table *table = source_table(source, relation->oid);
	uint64_t root = description_root(table);

	if (root)
		table = source_table(source, root);
	unmap(relation);
	relation->mapped_at = source->changes;
	relation->fits = table != NULL;
	if (!table || !table->selected)
		return;

	json_t *description = description_of(table);
	relation->fits = map_columns(relation, table, description);
	if (relation->fits) {
		relation->table = table;
		labels_find(relation, description);
	}
	json_decref(description);
}
