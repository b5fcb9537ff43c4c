/* filter.c - `where`: its terms for one version of a table, and the copy that a change of them calls for */
#include "private.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int fail_value(const struct instar_column *column, const char *value, struct instar_error *err)
{
	instar_fail(err, INSTAR_HALT,
		"\"where\" gives \"%s\" for column \"%s\", which is %s and cannot have that value", value, column->name,
		column->type.native);
	return instar_hint(err, "Correct it in the target's \"map\", and reload.%s",
		column->type.kind == INSTAR_TIMESTAMPTZ ? " Give a time in UTC, as 2024-02-29T23:59:00Z." : "");
}

static int make_term(struct instar_arena *arena, const struct instar_condition *condition,
	const struct instar_column *column, struct instar_term *term, struct instar_error *err)
{
	size_t count = condition->values.count;
	struct instar_buffer normal = { 0 };
	int rc = 0;

	if (column->omitted) {
		instar_fail(err, INSTAR_HALT, "\"where\" needs column \"%s\", which the source's \"omit\" leaves out",
			column->name);
		return instar_hint(err, "Put it under \"omit\" in each target's \"map\" instead, and reload.");
	}
	*term = (struct instar_term){ column, { INSTAR_NEW(arena, const char *, count), count },
		condition->admits_null };
	for (size_t i = 0; rc == 0 && i < count; i++) {
		instar_buffer_clear(&normal);
		if (!instar_text_normal(&normal, &column->type, condition->values.items[i]))
			rc = fail_value(column, condition->values.items[i], err);
		term->values.items[i] = instar_arena_text(arena, instar_buffer_text(&normal));
	}
	instar_buffer_free(&normal);
	if (rc == 0)
		qsort(term->values.items, count, sizeof(*term->values.items), compare_texts);
	return rc;
}

static int add_terms(struct instar_arena *arena, const struct instar_condition *condition,
	const struct instar_table *table, struct instar_filter *filter, struct instar_error *err)
{
	size_t count_before = filter->term_count;

	for (size_t i = 0; i < table->column_count; i++) {
		if (!instar_column_has_had_name(&table->columns[i], condition->column))
			continue;
		struct instar_term *terms = INSTAR_NEW(arena, struct instar_term, filter->term_count + 1);
		for (size_t j = 0; j < filter->term_count; j++)
			terms[j] = filter->terms[j];
		filter->terms = terms;
		if (make_term(arena, condition, &table->columns[i], &terms[filter->term_count++], err) < 0)
			return -1;
	}
	if (filter->term_count > count_before)
		return 0;
	instar_fail(
		err, INSTAR_HALT, "\"where\" needs column \"%s\", which the table does not have", condition->column);
	instar_detail(err, "Without it, the rows that belong on this target cannot be told from the others.");
	return instar_hint(err,
		"Change \"where\" in the target's \"map\", and reload. A condition on a new column must wait until the target has passed the change that adds it.");
}

int instar_filter_make(struct instar_arena *arena, const struct instar_rules *rules, const struct instar_table *table,
	struct instar_filter *filter, struct instar_error *err)
{
	*filter = (struct instar_filter){ 0 };
	for (size_t i = 0; i < rules->map_count; i++) {
		const struct instar_table_rule *rule = &rules->map[i];

		for (size_t j = 0; j < rule->where_count && instar_rule_binds(rule, table); j++) {
			if (add_terms(arena, &rule->where[j], table, filter, err) < 0)
				return -1;
		}
	}
	return 0;
}

bool instar_term_admits(const struct instar_term *term, const struct instar_value *value, struct instar_buffer *room)
{
	if (value->state != INSTAR_PRESENT)
		return term->admits_null;
	instar_buffer_clear(room);
	instar_value_normal(room, &term->column->type, value);
	const char *normal = instar_buffer_text(room);
	return strlen(normal) == room->length &&
		bsearch(&normal, term->values.items, term->values.count, sizeof(normal), compare_texts);
}

bool instar_rules_filter(
	const struct instar_rules *rules, const struct instar_table *table, const struct instar_ids *column_ids)
{
	for (size_t i = 0; i < rules->map_count; i++) {
		const struct instar_table_rule *rule = &rules->map[i];

		for (size_t j = 0; j < rule->where_count && instar_rule_binds(rule, table); j++) {
			for (size_t k = 0; column_ids && k < column_ids->count; k++) {
				const struct instar_column *column = instar_table_column(table, column_ids->items[k]);

				if (column && instar_column_has_had_name(column, rule->where[j].column))
					return true;
			}
			if (!column_ids)
				return true;
		}
	}
	return false;
}

static bool is_repeated(const struct instar_filter *filter, size_t index)
{
	const struct instar_term *term = &filter->terms[index];

	for (const struct instar_term *other = filter->terms; other < term; other++) {
		bool is_same = other->column == term->column && other->admits_null == term->admits_null &&
			other->values.count == term->values.count;

		for (size_t i = 0; is_same && i < term->values.count; i++)
			is_same = instar_same(other->values.items[i], term->values.items[i]);
		if (is_same)
			return true;
	}
	return false;
}

/* In the order of the columns, so that the order of the conditions makes no difference. */
void filter_put(const struct instar_planner *planner, const struct instar_table *source, struct instar_buffer *text)
{
	struct instar_filter filter;
	struct instar_error err;

	if (instar_filter_make(planner->arena, planner->rules, source, &filter, &err) < 0) {
		instar_buffer_put(text, err.message);
		return;
	}
	for (size_t i = 0; filter.term_count && i < source->column_count; i++) {
		for (size_t j = 0; j < filter.term_count; j++) {
			const struct instar_term *term = &filter.terms[j];

			if (term->column != &source->columns[i] || is_repeated(&filter, j))
				continue;
			instar_buffer_printf(text, "where %" PRIu32 " %d", term->column->id, term->admits_null);
			for (size_t k = 0; k < term->values.count; k++)
				instar_buffer_quote(text, '"', term->values.items[k]);
		}
	}
}

static bool admits_other_rows(const struct instar_planner *planner, const struct instar_table_change *change,
	const struct instar_filter *filter)
{
	struct instar_buffer before = { 0 };
	struct instar_buffer after = { 0 };

	filter_put(planner, change->before, &before);
	filter_put(planner, change->after, &after);
	bool differs = !instar_same(instar_buffer_text(&before), instar_buffer_text(&after));
	for (size_t i = 0; i < filter->term_count; i++)
		differs |= plan_changes_normal(change, filter->terms[i].column->id);
	instar_buffer_free(&before);
	instar_buffer_free(&after);
	return differs;
}

int filter_follow(const struct instar_planner *planner, const struct instar_table_change *change,
	struct instar_binding *binding, struct instar_error *err)
{
	bool records_history = planner->writer->abilities->is_log || binding->write_mode == INSTAR_APPEND;
	struct instar_filter filter;

	if (instar_filter_make(planner->arena, planner->rules, change->after, &filter, err) < 0)
		return -1;
	/* With no `before`, the host has asked for a copy if the rules are new. */
	if (!filter.term_count || (change->before && !admits_other_rows(planner, change, &filter)))
		return 0;
	if (change->before)
		instar_binding_require(binding, INSTAR_NEED_ROWS);
	binding->has_ghosts |= records_history && binding->copied && binding->need == INSTAR_NEED_ROWS;
	return 0;
}
