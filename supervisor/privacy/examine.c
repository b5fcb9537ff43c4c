/* examine.c - hold privacy rules against the source's tables before a worker meets them */
#include "privacy/examine.h"

#include "privacy/audit.h"

#include <instar/privacy.h>

/* A column that has had another name is found by the audit, which knows the past. */
static void examine_condition(struct instar_arena *arena, const struct instar_table_rule *rule, size_t index,
	const struct instar_table *table, struct instar_findings *findings)
{
	struct instar_table_rule alone = { .source = rule->source, .where = &rule->where[index], .where_count = 1 };
	const struct instar_rules rules = { .map = &alone, .map_count = 1 };
	struct instar_filter filter;
	struct instar_error err;

	for (size_t i = 0; i < table->column_count; i++) {
		if (instar_same(table->columns[i].name, alone.where->column) &&
			instar_filter_make(arena, &rules, table, &filter, &err) < 0)
			findings->add(findings, INSTAR_FINDING_PROBLEM,
				instar_arena_printf(
					arena, "table %s: %s", instar_table_name(arena, table), err.message),
				err.hint);
	}
}

int privacy_examine(const struct pipeline_config *pipeline, const struct target_config *target,
	const struct catalog *tables, struct history *history, struct instar_findings *findings,
	struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	struct known_table *known = NULL;
	int rc = history ? known_add_history(&arena, history, &known, err) : 0;

	for (size_t i = 0; rc == 0 && i < tables->versions.count; i++) {
		const struct instar_table *table = catalog_table_at(tables, i);

		known_add_table(&arena, table, &known);
		for (size_t j = 0; target && table->selected && j < target->rules.map_count; j++) {
			for (size_t k = 0; k < target->rules.map[j].where_count; k++)
				examine_condition(&arena, &target->rules.map[j], k, table, findings);
		}
	}
	if (rc == 0 && target)
		audit_target(&pipeline->source, target, known, findings);
	else if (rc == 0)
		audit_source(&pipeline->source, known, findings);
	instar_arena_free(&arena);
	return rc;
}
