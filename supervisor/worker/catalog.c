/* catalog.c - the source's tables as of one place in the stream */
#include "worker/worker.h"

#include <stdlib.h>

struct table_version *catalog_version(const json_t *table, uint64_t change_id)
{
	if (!table)
		return NULL;
	struct table_version *version = instar_zalloc(sizeof(*version));
	version->table = instar_table_from_json(&version->arena, table);
	version->table->change_id = change_id;
	return version;
}

void catalog_version_free(struct table_version *version)
{
	if (version)
		instar_arena_free(&version->arena);
	free(version);
}

struct table_version *catalog_replace(struct catalog *catalog, uint64_t id, struct table_version *version)
{
	return version ? instar_map_put(&catalog->versions, id, version) : instar_map_remove(&catalog->versions, id);
}

uint64_t catalog_add_page(struct catalog *catalog, const json_t *entries, bool keeps_reader_data)
{
	uint64_t last = 0;

	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		json_t *table = json_object_get(entry, "after");

		if (!keeps_reader_data)
			json_object_del(table, "reader_data");
		last = instar_json_id(entry, "table");
		catalog_version_free(
			catalog_replace(catalog, last, catalog_version(table, instar_json_id(entry, "change"))));
	}
	return last;
}

int catalog_load(struct catalog *catalog, struct worker *worker, uint64_t change_id, struct instar_error *err)
{
	uint64_t last = 0;

	do {
		json_t *page = link_ask(worker, "catalog",
			json_pack("{sI sI}", "change", (json_int_t)change_id, "after", (json_int_t)last), err);

		if (!page)
			return -1;
		last = catalog_add_page(catalog, json_object_get(page, "tables"), !worker->target);
		json_decref(page);
	} while (last);
	return 0;
}

const struct instar_table *catalog_table(const struct catalog *catalog, uint64_t id)
{
	const struct table_version *version = instar_map_get(&catalog->versions, id);

	return version ? version->table : NULL;
}

const struct instar_table *catalog_table_at(const struct catalog *catalog, size_t index)
{
	return index < catalog->versions.count ? catalog_table(catalog, catalog->versions.entries[index].id) : NULL;
}

void catalog_free(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->versions.count; i++)
		catalog_version_free(catalog->versions.entries[i].value);
	instar_map_free(&catalog->versions);
}
