/* known.c - gather the names of tables and columns, from the schema history or from the source as it is */
#include "privacy/known.h"

static const char names_by_table[] =
	"SELECT json_group_array(DISTINCT name) AS names,"
	"  json_group_array(DISTINCT short_name) FILTER (WHERE short_name IS NOT NULL) AS short_names,"
	"  json_group_array(DISTINCT value ->> 'name') AS columns "
	"FROM versions, json_each(entry, '$.after.columns') WHERE entry ->> '$.after.hidden' IS NULL GROUP BY table_id";

static struct known_table *add(struct instar_arena *arena, struct known_table **known)
{
	struct known_table *table = INSTAR_NEW(arena, struct known_table, 1);

	table->next = *known;
	*known = table;
	return table;
}

static struct instar_names names_in(struct instar_arena *arena, const json_t *row, const char *key)
{
	json_t *list = instar_json_parse(instar_json_text(row, key));
	struct instar_names names = instar_names_from_json(arena, list);

	json_decref(list);
	return names;
}

int known_add_history(
	struct instar_arena *arena, struct history *history, struct known_table **known, struct instar_error *err)
{
	json_t *rows = history_query(history, names_by_table, NULL, err);

	if (!rows)
		return -1;
	for (size_t i = 0; i < json_array_size(rows); i++) {
		struct known_table *table = add(arena, known);

		table->names = names_in(arena, json_array_get(rows, i), "names");
		table->short_names = names_in(arena, json_array_get(rows, i), "short_names");
		table->columns = names_in(arena, json_array_get(rows, i), "columns");
	}
	json_decref(rows);
	return 0;
}

void known_add_table(struct instar_arena *arena, const struct instar_table *table, struct known_table **known)
{
	if (table->hidden)
		return;
	struct known_table *entry = add(arena, known);
	const char **names = INSTAR_NEW(arena, const char *, table->column_count + 2);

	names[0] = instar_table_name(arena, table);
	names[1] = table->name;
	for (size_t i = 0; i < table->column_count; i++)
		names[i + 2] = table->columns[i].name;
	entry->names = (struct instar_names){ names, 1 };
	entry->short_names = (struct instar_names){ names + 1, table->in_default_namespace };
	entry->columns = (struct instar_names){ names + 2, table->column_count };
}
