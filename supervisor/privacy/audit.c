/* audit.c - hold the names in privacy rules against those that the source has, or has had */
#include "privacy/audit.h"

#include "config/pattern.h"
#include "config/spelling.h"

#include <instar/privacy.h>

#include <string.h>

struct audit {
	struct instar_arena arena;
	const struct source_config *source;
	const struct known_table *known;
	struct instar_findings *findings;
};

static void add_names(json_t *all, const struct instar_names *names)
{
	json_t *more = instar_names_to_json(names);

	json_array_extend(all, more);
	json_decref(more);
}

/* Takes `all`. */
static struct instar_names take_names(struct audit *audit, json_t *all)
{
	struct instar_names names = instar_names_from_json(&audit->arena, all);

	json_decref(all);
	return names;
}

/* In the form of the name that was not found, with or without a namespace. */
static const char *nearest_table(struct audit *audit, const char *name)
{
	json_t *all = json_array();

	for (const struct known_table *table = audit->known; table; table = table->next)
		add_names(all, strchr(name, '.') || !table->short_names.count ? &table->names : &table->short_names);
	struct instar_names names = take_names(audit, all);
	return config_nearest_spelling(name, &names);
}

static void report(struct audit *audit, const char *text, const char *nearest, const char *fix)
{
	audit->findings->add(audit->findings, INSTAR_FINDING_PROBLEM,
		nearest ? instar_arena_printf(&audit->arena, "%s; did you mean \"%s\"?", text, nearest) : text, fix);
}

/* The rules of an excluded table may be written ahead of it. They are held against it when it is included. */
static bool is_excluded(const struct audit *audit, const char *table)
{
	for (size_t i = 0; i < audit->source->exclude.count; i++) {
		if (pattern_matches(audit->source->exclude.items[i], table))
			return true;
	}
	return false;
}

static void audit_column(struct audit *audit, const struct instar_table_rule *rule, const char *setting,
	const char *name, const struct instar_names *columns)
{
	if (!instar_names_contain(columns, name))
		report(audit,
			instar_arena_printf(&audit->arena,
				"\"%s\" in \"map\" names column \"%s\", which %s has never had", setting, name,
				rule->source),
			config_nearest_spelling(name, columns),
			"Correct it, and reload. For a column that is yet to come, stop the pipeline, add the column and "
			"then the rule, and start it.");
}

static void audit_rule(struct audit *audit, const struct instar_table_rule *rule)
{
	const struct {
		const char *setting;
		const struct instar_names *names;
	} lists[] = { { "omit", &rule->omit }, { "only", &rule->only }, { "hash", &rule->hash } };
	json_t *all = json_array();

	for (const struct known_table *table = audit->known; table; table = table->next) {
		if (instar_names_contain(&table->names, rule->source) ||
			instar_names_contain(&table->short_names, rule->source))
			add_names(all, &table->columns);
	}
	struct instar_names columns = take_names(audit, all);
	if (!columns.count) {
		report(audit,
			instar_arena_printf(&audit->arena,
				"\"map\" has a privacy rule for table \"%s\", which the source has never had",
				rule->source),
			nearest_table(audit, rule->source),
			"Correct it, and reload. For a table that is yet to come, put the same name under \"exclude\" "
			"until it is there.");
		return;
	}
	for (size_t i = 0; i < INSTAR_COUNT(lists); i++) {
		for (size_t j = 0; j < lists[i].names->count; j++)
			audit_column(audit, rule, lists[i].setting, lists[i].names->items[j], &columns);
	}
	for (size_t i = 0; i < rule->where_count; i++)
		audit_column(audit, rule, "where", rule->where[i].column, &columns);
}

bool audit_rules_are_private(const struct instar_rules *rules)
{
	for (size_t i = 0; i < rules->map_count; i++) {
		if (instar_rule_is_private(&rules->map[i]))
			return true;
	}
	return false;
}

void audit_target(const struct source_config *source, const struct target_config *target,
	const struct known_table *known, struct instar_findings *findings)
{
	struct audit audit = { .source = source, .known = known, .findings = findings };

	for (size_t i = 0; i < target->rules.map_count; i++) {
		const struct instar_table_rule *rule = &target->rules.map[i];

		if (instar_rule_is_private(rule) && !is_excluded(&audit, rule->source))
			audit_rule(&audit, rule);
	}
	instar_arena_free(&audit.arena);
}

/* The first name that matches, whole or after its namespace; or NULL. */
static const char *find(const struct instar_names *names, bool are_qualified, const char *pattern,
	bool (*matches)(const char *pattern, const char *text))
{
	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];
		const char *dot = strchr(name, '.');

		if (matches(pattern, name) || (are_qualified && dot && matches(pattern, dot + 1)))
			return name;
	}
	return NULL;
}

/* A wildcard may stand guard for columns to come, unless it is plainly a slip for one that is there. */
static void audit_pattern(struct audit *audit, const char *pattern)
{
	const char *column = strrchr(pattern, '.') + 1;
	const char *tables = instar_arena_bytes(&audit->arena, pattern, (size_t)(column - 1 - pattern));
	const char *near_table = NULL;
	json_t *all = json_array();

	for (const struct known_table *table = audit->known; table; table = table->next) {
		if (find(&table->names, true, tables, pattern_matches))
			add_names(all, &table->columns);
		else if (!near_table)
			near_table = find(&table->names, true, tables, pattern_nearly_matches);
	}
	struct instar_names columns = take_names(audit, all);
	if (find(&columns, false, column, pattern_matches) || is_excluded(audit, tables))
		return;

	const char *part = columns.count ? column : tables;
	bool is_wildcard = strchr(part, '*') != NULL;
	const char *nearest = columns.count ? find(&columns, false, column, pattern_nearly_matches) : near_table;
	if (!is_wildcard && !nearest)
		nearest = columns.count ? config_nearest_spelling(column, &columns) : nearest_table(audit, tables);
	const char *text =
		instar_arena_printf(&audit->arena, "\"omit\" has \"%s\", which matches no %s that the source has had",
			pattern, columns.count ? "column" : "table");
	if (is_wildcard && !nearest)
		audit->findings->add(audit->findings, INSTAR_FINDING_WARNING, text, NULL);
	else
		report(audit, text, nearest,
			is_wildcard ? "Correct it, and reload."
				    : "Correct it, and reload. For one that is yet to come, end its name with *.");
}

void audit_source(const struct source_config *source, const struct known_table *known, struct instar_findings *findings)
{
	struct audit audit = { .source = source, .known = known, .findings = findings };

	for (size_t i = 0; i < source->omit.count; i++)
		audit_pattern(&audit, source->omit.items[i]);
	instar_arena_free(&audit.arena);
}
