/* names.c - what a source's tables and columns are called on a target */
#include "private.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <utf8proc.h>
#include <xxhash.h>

bool instar_plan_same_name(const struct instar_planner *planner, const char *a, const char *b)
{
	if (a && b && planner->writer->abilities->ignores_case)
		return strcasecmp(a, b) == 0;
	return instar_same(a, b);
}

bool plan_same_column_name(const struct instar_planner *planner, const char *a, const char *b)
{
	if (planner->writer->abilities->ignores_column_case)
		return strcasecmp(a, b) == 0;
	return instar_plan_same_name(planner, a, b);
}

static bool is_upper(utf8proc_int32_t character)
{
	return utf8proc_category(character) == UTF8PROC_CATEGORY_LU;
}

static bool is_lower(utf8proc_int32_t character)
{
	return utf8proc_category(character) == UTF8PROC_CATEGORY_LL;
}

/* A word starts at the T of homeTown and of HTTPTown. */
static bool starts_word(utf8proc_int32_t previous, utf8proc_int32_t character, utf8proc_int32_t next)
{
	bool after_digit = previous >= '0' && previous <= '9';

	return is_upper(character) && (is_lower(previous) || after_digit || (is_upper(previous) && is_lower(next)));
}

static const char *recased(const struct instar_planner *planner, const struct instar_table *source, const char *name)
{
	const struct instar_abilities *abilities = planner->writer->abilities;
	enum instar_case style = planner->rules->identifier_case;

	if (style == INSTAR_CASE_AUTO)
		style = instar_same(source->engine, abilities->engine) ? INSTAR_CASE_PRESERVE : abilities->natural_case;
	if (style == INSTAR_CASE_PRESERVE || style == INSTAR_CASE_AUTO)
		return name;

	enum {
		LONGEST_CHARACTER = 4
	};
	const utf8proc_uint8_t *in = (const utf8proc_uint8_t *)name;
	utf8proc_uint8_t *result =
		INSTAR_NEW(planner->arena, utf8proc_uint8_t, strlen(name) * (LONGEST_CHARACTER + 1) + 1);
	utf8proc_uint8_t *out = result;
	utf8proc_int32_t previous = 0;
	while (*in) {
		utf8proc_int32_t character;
		utf8proc_int32_t next;
		utf8proc_ssize_t size = utf8proc_iterate(in, -1, &character);

		if (size < 0)
			return name;
		in += size;
		utf8proc_iterate(in, -1, &next);
		if (style == INSTAR_CASE_SNAKE && starts_word(previous, character, next))
			*out++ = '_';
		previous = character;
		if (style == INSTAR_CASE_SNAKE && (character == ' ' || character == '-'))
			character = '_';
		character = style == INSTAR_CASE_UPPER ? utf8proc_toupper(character) : utf8proc_tolower(character);
		out += utf8proc_encode_char(character, out);
	}
	return (const char *)result;
}

bool plan_rule_names(const struct instar_table_rule *rule, const struct instar_table *source)
{
	size_t length = strlen(source->namespace);

	if (source->in_default_namespace && instar_same(rule->source, source->name))
		return true;
	return strncmp(rule->source, source->namespace, length) == 0 && rule->source[length] == '.' &&
		instar_same(rule->source + length + 1, source->name);
}

static const struct instar_table_rule *rule_for(const struct instar_planner *planner, const struct instar_table *source)
{
	for (size_t i = 0; i < planner->rules->map_count; i++) {
		if (plan_rule_names(&planner->rules->map[i], source))
			return &planner->rules->map[i];
	}
	return NULL;
}

static const char *mapped_name(
	const struct instar_planner *planner, const struct instar_table *source, const char *name)
{
	const struct instar_table_rule *rule = rule_for(planner, source);

	for (size_t i = 0; rule && i < rule->renamed.count; i++) {
		if (instar_same(rule->renamed.items[i], name))
			return rule->renamed_to.items[i];
	}
	return NULL;
}

bool plan_column_is_mapped(const struct instar_planner *planner, const struct instar_table *source, const char *name)
{
	return mapped_name(planner, source, name) != NULL;
}

const char *plan_column_name(
	const struct instar_planner *planner, const struct instar_table *source, const struct instar_column *column)
{
	const char *mapped = mapped_name(planner, source, column->name);

	return mapped ? mapped : recased(planner, source, column->name);
}

static void name_by_rules(
	const struct instar_planner *planner, const struct instar_table *source, struct instar_target_table *table)
{
	const struct instar_abilities *abilities = planner->writer->abilities;
	const struct instar_table_rule *rule = rule_for(planner, source);
	const char *namespace = planner->rules->namespace;

	if (!source->in_default_namespace || (abilities->is_log && !namespace))
	namespace = recased(planner, source, source->namespace);
	table->name = recased(planner, source, source->name);
	table->namespace = abilities->has_namespaces ? namespace : NULL;
	if (namespace && !abilities->has_namespaces)
		table->name = instar_arena_printf(planner->arena, "%s_%s", namespace, table->name);
	if (!rule || !rule->table)
		return;

	const char *dot = abilities->has_namespaces ? strchr(rule->table, '.') : NULL;
	table->name = dot ? dot + 1 : rule->table;
	if (dot)
		table->namespace = instar_arena_bytes(planner->arena, rule->table, (size_t)(dot - rule->table));
}

/* The default namespace has one spelling, so that two names for one table are seen to be the same. */
void instar_plan_name_table(
	const struct instar_planner *planner, const struct instar_table *source, struct instar_target_table *table)
{
	name_by_rules(planner, source, table);
	if (instar_plan_same_name(planner, table->namespace, planner->writer->abilities->default_namespace))
		table->namespace = NULL;
}

const char *plan_suffixed_name(const struct instar_planner *planner, const char *name, const char *suffix)
{
	size_t limit = planner->writer->abilities->max_name_length;
	size_t length = strlen(name);

	if (limit && length + 1 + strlen(suffix) > limit) {
		length = limit - 1 - strlen(suffix);
		while (length && ((unsigned char)name[length] & 0xC0) == 0x80)
			length--;
	}
	char *result = instar_arena_printf(planner->arena, "%.*s_%s", (int)length, name, suffix);
	for (char *c = result + length; *c && planner->rules->identifier_case == INSTAR_CASE_UPPER; c++)
		*c = (char)toupper((unsigned char)*c);
	return result;
}

const char *instar_plan_archived_name(const struct instar_planner *planner, const char *name, unsigned attempt)
{
	/* A name that is taken moves on by a second, which keeps its form. */
	time_t seconds = (time_t)(planner->time / 1000000 + attempt);
	struct tm parts;
	char suffix[64];

	strftime(suffix, sizeof(suffix), "archived_%Y%m%d%H%M%S", gmtime_r(&seconds, &parts));
	return plan_suffixed_name(planner, name, suffix);
}

const char *plan_type_suffix(const struct instar_type *type)
{
	switch (type->kind) {
	case INSTAR_INT:
		return "int";
	case INSTAR_DECIMAL:
	case INSTAR_MONEY:
		return "num";
	case INSTAR_FLOAT:
		return "flt";
	case INSTAR_BOOL:
		return "bool";
	case INSTAR_DATE:
		return "date";
	case INSTAR_TIME:
	case INSTAR_TIMETZ:
		return "time";
	case INSTAR_TIMESTAMP:
	case INSTAR_TIMESTAMPTZ:
		return "ts";
	case INSTAR_BYTES:
	case INSTAR_BITS:
		return "bin";
	case INSTAR_JSON:
	case INSTAR_ARRAY:
		return "json";
	default:
		return "chr";
	}
}

uint64_t instar_plan_rules_digest(const struct instar_planner *planner, const struct instar_table *source)
{
	struct instar_target_table named = { 0 };
	struct instar_buffer text = { 0 };

	instar_plan_name_table(planner, source, &named);
	instar_buffer_printf(
		&text, "%d\n%s\n%s\n", planner->rules->write_mode, named.namespace ? named.namespace : "", named.name);
	for (size_t i = 0; i < source->column_count; i++) {
		const struct instar_column *column = plan_source_column(planner, source, source->columns[i].id);

		instar_buffer_printf(&text, "%s\n", column ? plan_column_name(planner, source, column) : "");
	}
	plan_put_privacy(planner, source, &text);
	uint64_t digest = XXH3_64bits(text.data, text.length);
	instar_buffer_free(&text);
	return digest;
}
