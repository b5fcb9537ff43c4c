/* aliases.c - find the earlier names of what privacy rules name, in the part of the history that lies ahead */
#include "privacy/aliases.h"

#include <instar/privacy.h>

static const char later_versions[] =
	"SELECT entry -> '$.after' AS after,"
	" (SELECT name FROM versions WHERE table_id = v.table_id ORDER BY change LIMIT 1) AS first_name"
	" FROM versions v WHERE change > ?2 AND after IS NOT NULL"
	" AND table_id IN (SELECT table_id FROM versions WHERE name = ?1 OR short_name = ?1) ORDER BY change";

struct search {
	struct instar_arena *arena;
	const struct catalog *catalog;
	const struct instar_table_rule *rule; /* as it was written */
	const struct instar_table *later;     /* a version that it binds */
	const char *first_name;               /* of that table */
};

/* With NULL, whether the rule's table is known. */
static bool is_known(const struct search *search, const char *column)
{
	for (size_t i = 0; i < search->catalog->versions.count; i++) {
		const struct instar_table *table = catalog_table_at(search->catalog, i);

		for (size_t j = 0; j < table->column_count && instar_rule_binds(search->rule, table); j++) {
			if (!column || instar_column_has_had_name(&table->columns[j], column))
				return true;
		}
	}
	return false;
}

/* For a table or column that is yet to be made, these give its first name. NULL if there is no other name. */
static const char *table_alias(const struct search *search)
{
	const struct instar_table *table = catalog_table(search->catalog, search->later->id);

	if (is_known(search, NULL))
		return NULL;
	if (table)
		return instar_table_name(search->arena, table);
	return instar_same(search->first_name, instar_table_name(search->arena, search->later)) ? NULL
												: search->first_name;
}

static const char *column_alias(const struct search *search, const char *name)
{
	const struct instar_table *table = catalog_table(search->catalog, search->later->id);

	for (size_t i = 0; i < search->later->column_count; i++) {
		const struct instar_column *later = &search->later->columns[i];
		const struct instar_column *column = instar_table_column(table, later->id);

		if (!instar_same(later->name, name))
			continue;
		if (column)
			return column->name;
		return later->former_names.count ? later->former_names.items[0] : NULL;
	}
	return NULL;
}

/* A rule that `hides` errs on the safe side: it gets an alias even where another column has had its name. */
static void add_column_aliases(
	const struct search *search, const struct instar_names *written, bool hides, struct instar_names *names)
{
	for (size_t i = 0; i < written->count; i++) {
		const char *alias = column_alias(search, written->items[i]);

		if (!alias || instar_names_contain(names, alias) || (!hides && is_known(search, written->items[i])))
			continue;
		const char **items = INSTAR_NEW(search->arena, const char *, names->count + 1);
		for (size_t j = 0; j < names->count; j++)
			items[j] = names->items[j];
		items[names->count] = instar_arena_text(search->arena, alias);
		*names = (struct instar_names){ items, names->count + 1 };
	}
}

/* A condition must have a column at all times, so its alias takes its place. That binds the column from then on. */
static void alias_columns(const struct search *search, struct instar_table_rule *rule)
{
	add_column_aliases(search, &search->rule->omit, true, &rule->omit);
	add_column_aliases(search, &search->rule->only, false, &rule->only);
	add_column_aliases(search, &search->rule->hash, true, &rule->hash);
	for (size_t i = 0; i < rule->where_count; i++) {
		const char *alias = column_alias(search, search->rule->where[i].column);

		if (alias && !is_known(search, search->rule->where[i].column))
			rule->where[i].column = instar_arena_text(search->arena, alias);
	}
}

/* Returns the earlier name of the rule's table, or NULL. */
static const char *alias_rule(struct search search, const json_t *versions, struct instar_table_rule *rule)
{
	const char *alias = NULL;

	rule->where = INSTAR_NEW(search.arena, struct instar_condition, rule->where_count);
	for (size_t i = 0; i < rule->where_count; i++)
		rule->where[i] = search.rule->where[i];
	for (size_t i = 0; i < json_array_size(versions); i++) {
		json_t *json = instar_json_parse(instar_json_text(json_array_get(versions, i), "after"));
		struct table_version *version = catalog_version(json, 0);

		search.later = version->table;
		search.first_name = instar_json_text(json_array_get(versions, i), "first_name");
		if (instar_rule_binds(search.rule, search.later)) {
			alias = alias ? alias : instar_arena_text(search.arena, table_alias(&search));
			alias_columns(&search, rule);
		}
		catalog_version_free(version);
		json_decref(json);
	}
	return alias;
}

int aliases_add(struct instar_arena *arena, struct history *history, const struct catalog *catalog, uint64_t change_id,
	struct instar_rules *rules, struct instar_error *err)
{
	const struct instar_table_rule *written = rules->map;
	size_t count = rules->map_count;

	rules->map = INSTAR_NEW(arena, struct instar_table_rule, 2 * count);
	for (size_t i = 0; i < count; i++) {
		rules->map[i] = written[i];
		if (!instar_rule_is_private(&written[i]))
			continue;
		json_t *versions = history_query(
			history, later_versions, json_pack("[sI]", written[i].source, (json_int_t)change_id), err);
		if (!versions)
			return -1;
		struct instar_table_rule *rule = &rules->map[i];
		const char *alias =
			alias_rule((struct search){ arena, catalog, &written[i], NULL, NULL }, versions, rule);
		json_decref(versions);
		if (alias)
			rules->map[rules->map_count++] = (struct instar_table_rule){ .source = alias,
				.omit = rule->omit,
				.only = rule->only,
				.hash = rule->hash,
				.where = rule->where,
				.where_count = rule->where_count };
	}
	return 0;
}
