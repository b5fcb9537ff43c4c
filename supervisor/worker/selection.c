/* selection.c - which tables and columns the source's patterns select */
#include "worker/worker.h"

#include "config/pattern.h"

#include <string.h>

/* A pattern with no dot means the default namespace. */
static bool names_table(const char *pattern, const struct instar_table *table, const char *qualified)
{
	if (strchr(pattern, '.'))
		return pattern_matches(pattern, qualified);
	return table->in_default_namespace && pattern_matches(pattern, table->name);
}

static bool any_names_table(
	const struct instar_names *patterns, const struct instar_table *table, const char *qualified)
{
	for (size_t i = 0; i < patterns->count; i++) {
		if (names_table(patterns->items[i], table, qualified))
			return true;
	}
	return false;
}

/* A writer has its target's plugin, and leaves this to the reader. */
static bool is_by_default(const struct worker *worker, const struct instar_table *table)
{
	return table->in_default_namespace || worker->target || !worker->plugin.reader.stays_in_default_namespace;
}

bool selection_reaches_namespace(const struct worker *worker, const struct instar_table *table)
{
	const struct instar_names *patterns = &worker->pipeline->source.tables;
	struct instar_arena arena = { 0 };
	bool reaches = patterns->count ? table->in_default_namespace : is_by_default(worker, table);

	for (size_t i = 0; i < patterns->count; i++) {
		const char *pattern = patterns->items[i];

		for (const char *dot = strchr(pattern, '.'); dot; dot = strchr(dot + 1, '.'))
			reaches |= pattern_matches(
				instar_arena_bytes(&arena, pattern, (size_t)(dot - pattern)), table->namespace);
	}
	instar_arena_free(&arena);
	return reaches;
}

bool selection_has_table(const struct worker *worker, const struct instar_table *table)
{
	const struct source_config *source = &worker->pipeline->source;
	struct instar_arena arena = { 0 };
	const char *qualified = instar_table_name(&arena, table);
	bool selected = !table->hidden &&
		(source->tables.count ? any_names_table(&source->tables, table, qualified)
				      : is_by_default(worker, table)) &&
		!any_names_table(&source->exclude, table, qualified);

	instar_arena_free(&arena);
	return selected;
}

/* Privacy errs on the safe side: a rule binds every name that the table has had, in any namespace. */
static bool ever_named(struct instar_arena *arena, const char *pattern, const struct instar_table *table)
{
	for (size_t i = 0; i <= table->former_names.count; i++) {
		const char *name = i ? table->former_names.items[i - 1] : instar_table_name(arena, table);

		if (pattern_matches(pattern, name) || pattern_matches(pattern, strchr(name, '.') + 1))
			return true;
	}
	return false;
}

bool selection_omits(const struct worker *worker, const struct instar_table *table, const struct instar_column *column)
{
	const struct instar_names *patterns = &worker->pipeline->source.omit;
	struct instar_arena arena = { 0 };
	bool omits = false;

	for (size_t i = 0; i < patterns->count && !omits; i++) {
		const char *dot = strrchr(patterns->items[i], '.');
		bool names_column = pattern_matches(dot + 1, column->name);

		for (size_t j = 0; j < column->former_names.count; j++)
			names_column |= pattern_matches(dot + 1, column->former_names.items[j]);
		omits = names_column &&
			ever_named(&arena,
				instar_arena_bytes(&arena, patterns->items[i], (size_t)(dot - patterns->items[i])),
				table);
	}
	instar_arena_free(&arena);
	return omits;
}
