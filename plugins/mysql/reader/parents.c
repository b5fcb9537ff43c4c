/* parents.c - the tables that `tables` may not reach, but whose rows can cascade into one that it does */
#include "reader/source.h"

static struct table_name cascading_parent(const struct foreign_key *key)
{
	if (key->on_delete == ACTION_NONE && key->on_update == ACTION_NONE)
		return (struct table_name){ 0 };
	return (struct table_name){ key->parent_database, key->parent_name };
}

bool parents_follow(struct instar_source *source, const struct schema_table *table)
{
	bool are_known = true;

	for (size_t i = 0; i < table->foreign_key_count; i++) {
		struct table_name parent = cascading_parent(&table->foreign_keys[i]);

		if (!parent.name || schema_find(source->schema, parent.database, parent.name))
			continue;
		survey_follow(source, parent.database);
		survey_suspect(source, parent);
		are_known = false;
	}
	return are_known;
}

static bool is_child_of(const struct schema_table *table, struct table_name name)
{
	for (size_t i = 0; i < table->foreign_key_count; i++) {
		struct table_name parent = cascading_parent(&table->foreign_keys[i]);

		if (instar_same(parent.database, name.database) && (!name.name || instar_same(parent.name, name.name)))
			return true;
	}
	return false;
}

/* Fills `ids` with the tables that its cascades reach. */
static void find_descendants(struct instar_source *source, struct table_name name, struct instar_map *ids)
{
	const struct schema_table *table;

	for (size_t i = 0; (table = schema_table_at(source->schema, i)); i++) {
		if (is_child_of(table, name) && !instar_map_put(ids, table->id, source))
			find_descendants(source, (struct table_name){ table->database, table->name }, ids);
	}
}

bool parents_include(struct instar_source *source, struct table_name name)
{
	struct instar_map ids = { 0 };
	bool reaches = false;

	find_descendants(source, name, &ids);
	for (size_t i = 0; i < ids.count; i++) {
		const struct instar_table *table = source->host.table(source->host.stream, ids.entries[i].id);

		reaches |= !table || table->selected;
	}
	instar_map_free(&ids);
	return reaches;
}

int parents_recopy_descendants(struct instar_source *source, struct table_name name, struct instar_error *err)
{
	struct instar_map ids = { 0 };
	int rc = 0;

	if (!source->logs_cascades)
		find_descendants(source, name, &ids);
	for (size_t i = 0; rc == 0 && i < ids.count; i++)
		rc = source_recopy(source, ids.entries[i].id, err);
	instar_map_free(&ids);
	return rc;
}
