/* engines.c - storage engines whose tables differ from what the log says of them */
#include "reader/source.h"

static bool has_engine(const struct schema_table *table, const char *engine)
{
	return instar_same(table->storage_engine, engine);
}

static bool is_followed(const struct instar_source *source, const struct schema_table *table)
{
	return source_selects(source, (struct table_name){ table->database, table->name });
}

bool engine_rolls_back(const struct schema_table *table)
{
	static const char *const cannot[] = { "myisam", "aria", "memory", "csv", "archive" };

	for (size_t i = 0; i < INSTAR_COUNT(cannot); i++) {
		if (has_engine(table, cannot[i]))
			return false;
	}
	return true;
}

bool engine_cascades(const struct schema_table *table)
{
	return table_is_innodb(table);
}

bool engine_discards_rows(const struct schema_table *table)
{
	return has_engine(table, "blackhole");
}

bool engine_merges(const struct schema_table *table)
{
	return has_engine(table, "mrg_myisam");
}

int engines_recopy_members(struct instar_source *source, struct instar_error *err)
{
	const struct schema_table *table;

	for (size_t i = 0; (table = schema_table_at(source->schema, i)); i++) {
		if (has_engine(table, "myisam") && source_recopy(source, table->id, err) < 0)
			return -1;
	}
	return 0;
}

/* A restart empties such a table, but the server logs that only when it is next opened. If it cannot be opened, it is
 * gone or in use, and the log tells either. */
void engines_open_memory_tables(struct instar_source *source)
{
	const struct schema_table *table;
	struct instar_buffer sql = { 0 };
	struct instar_error ignored;

	for (size_t i = 0; (table = schema_table_at(source->schema, i)); i++) {
		if (!has_engine(table, "memory") || !is_followed(source, table))
			continue;
		instar_buffer_clear(&sql);
		instar_buffer_put(&sql, "SELECT 1 FROM ");
		server_put_name(&sql, table->database, table->name);
		instar_buffer_put(&sql, " LIMIT 1");
		server_execute(&source->control, instar_buffer_text(&sql), &ignored);
	}
	instar_buffer_free(&sql);
}

int engines_check(const struct instar_source *source, const struct instar_change *change, struct instar_error *err)
{
	for (size_t i = 0; i < change->table_count; i++) {
		const struct instar_table *after = change->tables[i].after;
		const struct schema_table *table = instar_table_is_visible(after)
			? schema_find(source->schema, after->namespace, after->name)
			: NULL;

		if (!table || !engine_merges(table) ||
			!source->host.selects(
				source->host.stream, after->namespace, after->name, after->in_default_namespace))
			continue;
		instar_fail(err, INSTAR_HALT,
			"table %s.%s has the engine MERGE, whose rows change with no trace in the log", table->database,
			table->name);
		return instar_hint(err, "Exclude it and resume. Its members can be followed.");
	}
	return 0;
}
