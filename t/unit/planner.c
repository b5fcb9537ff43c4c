/* planner.c - test the steps that the planner finds, with writers that hold nothing */
#include "../tools/sample.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COLUMN(which, called, ...)                                                                                     \
	{                                                                                                              \
		.id = SAMPLE_##which, .name = (called), .nullable = true, .type = __VA_ARGS__                          \
	}
#define REQUIRED(which, called, ...)                                                                                   \
	{                                                                                                              \
		.id = SAMPLE_##which, .name = (called), .type = __VA_ARGS__                                            \
	}
#define ARCHIVED "`age_archived_20260102030405`"

static const char *native_type(const struct instar_target *target, struct instar_arena *arena, const char *engine,
	const struct instar_type *type)
{
	(void)target;
	(void)arena;
	(void)engine;
	return type->native ? type->native : "portable";
}

static const struct instar_writer altering = {
	.abilities = &(const struct instar_abilities){ .max_name_length = 30, .alteration = INSTAR_STEP_BY_STEP },
	.type_for = native_type,
};

static const struct instar_writer rebuilding = {
	.abilities = &(const struct instar_abilities){ .ignores_case = true },
	.type_for = native_type,
};

static const struct sample_edit add_filled = {
	.columns = { COLUMN(ADDED, "score", SAMPLE_INTEGER) },
	.effect = { SAMPLE_ADDED, INSTAR_FRESH, "0" },
};
static const struct sample_edit add_computed = {
	.columns = { REQUIRED(ADDED, "score", SAMPLE_INTEGER) },
	.effect = { SAMPLE_ADDED, INSTAR_REWRITTEN, NULL },
	.indexed = SAMPLE_ADDED,
	.unique = true,
};
static const struct sample_edit add_key = {
	.columns = { REQUIRED(ADDED, "code", SAMPLE_INTEGER) },
	.effect = { SAMPLE_ADDED, INSTAR_REWRITTEN, NULL },
	.key = SAMPLE_ADDED,
};
static const struct sample_edit add_namesake = { .columns = { COLUMN(ADDED, "Age", SAMPLE_TEXT) } };
static const struct sample_edit drop_name = { .dropped = SAMPLE_NAME };
static const struct sample_edit drop_and_add = {
	.columns = { COLUMN(ADDED, "age", SAMPLE_TEXT) },
	.dropped = SAMPLE_AGE,
};
static const struct sample_edit rename_age = { .columns = { COLUMN(AGE, "years", SAMPLE_INTEGER) } };
static const struct sample_edit rename_key = { .columns = { REQUIRED(ID, "number", SAMPLE_INTEGER) } };
static const struct sample_edit swap_names = {
	.columns = { REQUIRED(NAME, "age", SAMPLE_TEXT), COLUMN(AGE, "name", SAMPLE_INTEGER) },
};
static const struct sample_edit widen = { .columns = { COLUMN(AGE, "age", SAMPLE_BIGINT) } };
static const struct sample_edit narrow = { .columns = { COLUMN(AGE, "age", SAMPLE_SMALLINT) } };
static const struct sample_edit to_text = { .columns = { COLUMN(AGE, "age", SAMPLE_TEXT) } };
static const struct sample_edit to_date = { .columns = { COLUMN(AGE, "age", SAMPLE_DATE) } };
static const struct sample_edit tighten = { .columns = { REQUIRED(AGE, "age", SAMPLE_INTEGER) } };
static const struct sample_edit add_unique = { .indexed = SAMPLE_NAME, .unique = true };
static const struct sample_edit move_key = { .key = SAMPLE_NAME };
static const struct sample_edit recase_table = { .table = "Person" };
static const struct sample_edit camel_table = { .table = "HTTPHomeTown" };
static const struct sample_edit long_table = { .table = "a_name_of_thirty_one_characters" };

struct example {
	const struct instar_writer *writer;
	struct instar_rules rules;
	const struct sample_edit *edit;
	const char *outcome;
	const char *after_copy; /* or NULL, if that is not looked at */
};

static void check(const struct example *examples, size_t count)
{
	for (const struct example *example = examples; example < examples + count; example++) {
		struct instar_arena arena = { 0 };
		const struct instar_planner planner = {
			.arena = &arena,
			.writer = example->writer,
			.rules = &example->rules,
			.time = SAMPLE_TIME,
		};
		struct instar_binding *binding = sample_binding(&planner);

		assert_string_equal(sample_follow(&planner, example->edit, binding), example->outcome);
		if (example->after_copy)
			assert_string_equal(sample_end_copy(&planner, binding), example->after_copy);
		instar_arena_free(&arena);
	}
}

#define MIRROR                                                                                                         \
	{                                                                                                              \
		.evolution = INSTAR_MIRROR                                                                             \
	}
#define BASIC                                                                                                          \
	{                                                                                                              \
		.evolution = INSTAR_BASIC                                                                              \
	}
#define ARCHIVE                                                                                                        \
	{                                                                                                              \
		.evolution = INSTAR_ARCHIVE                                                                            \
	}
#define NONE                                                                                                           \
	{                                                                                                              \
		.evolution = INSTAR_EVOLVE_NONE                                                                        \
	}
#define SOFT_DELETE                                                                                                    \
	{                                                                                                              \
		.write_mode = INSTAR_SOFT_DELETE                                                                       \
	}
#define APPEND                                                                                                         \
	{                                                                                                              \
		.write_mode = INSTAR_APPEND                                                                            \
	}

static void columns_follow_the_evolution_mode(void **state)
{
	static const struct example examples[] = {
		{ &altering, MIRROR, &add_filled, "add `score`, filled", NULL },
		{ &altering, BASIC, &add_filled, "add `score`", NULL },
		{ &altering, NONE, &add_filled, "nothing", NULL },
		{ &altering, MIRROR, &drop_name, "drop `name`", NULL },
		{ &altering, BASIC, &drop_name, "allow NULL in `name`; keep `name`", NULL },
		{ &altering, MIRROR, &rename_age, "rename `age` to `years`", NULL },
		{ &altering, BASIC, &rename_age, "add `years`; keep `age`", NULL },
		{ &altering, NONE, &rename_age, "keep `age`", NULL },
		{ &altering, BASIC, &rename_key, "rename `id` to `number`", NULL },
		{ &altering, BASIC, &widen, "retype `age`", NULL },
		{ &altering, MIRROR, &narrow, "retype `age`; copy `age`", NULL },
		{ &altering, ARCHIVE, &narrow, "nothing", NULL },
		{ &altering, MIRROR, &to_text, "retype `age`; copy `age`", NULL },
		{ &altering, BASIC, &to_text, "add `age_chr`; keep `age`", NULL },
		{ &altering, ARCHIVE, &to_text,
			"rename `age` to " ARCHIVED "; add `age`; keep " ARCHIVED "; copy `age`", NULL },
		{ &altering, MIRROR, &tighten, "forbid NULL in `age`", NULL },
		{ &altering, BASIC, &tighten, "nothing", NULL },
		{ &rebuilding, MIRROR, &tighten, "rebuild table", NULL },
		{ &altering, MIRROR, &add_unique, "create unique index", NULL },
		{ &altering, BASIC, &add_unique, "nothing", NULL },
	};

	(void)state;
	check(examples, INSTAR_COUNT(examples));
}

static void rows_that_the_source_has_lost_survive(void **state)
{
	static const struct example examples[] = {
		{ &altering, SOFT_DELETE, &to_text, "retype `age`; copy `age`", NULL },
		{ &altering, SOFT_DELETE, &to_date,
			"rename `age` to " ARCHIVED "; add `age`; keep " ARCHIVED "; copy `age`", NULL },
		{ &altering, SOFT_DELETE, &add_unique, "create index", NULL },
		{ &altering, SOFT_DELETE, &tighten, "nothing", NULL },
		{ &altering, SOFT_DELETE, &add_key, "archive table; copy table", NULL },
		{ &altering, SOFT_DELETE, &move_key, "archive table; copy table", NULL },
		{ &altering, BASIC, &add_key, "archive table; copy table", NULL },
		{ &altering, MIRROR, &add_key, "empty table; drop key; add `code`; add key; copy table", NULL },
		{ &altering, MIRROR, &move_key, "drop key; add key", NULL },
		{ &altering, APPEND, &move_key, "nothing", NULL },
	};

	(void)state;
	check(examples, INSTAR_COUNT(examples));
}

static void names_are_free_before_they_are_taken(void **state)
{
	static const struct example examples[] = {
		{ &altering, MIRROR, &swap_names,
			"rename `name` to `_instar_spare_2`; rename `age` to `_instar_spare_3`; "
			"rename `_instar_spare_2` to `age`; rename `_instar_spare_3` to `name`",
			NULL },
		{ &altering, MIRROR, &drop_and_add, "drop `age`; add `age`", NULL },
		{ &altering, BASIC, &drop_and_add, "rename `age` to " ARCHIVED "; add `age`; keep " ARCHIVED, NULL },
		{ &altering, MIRROR, &recase_table, "rename table to `Person`", NULL },
		{ &rebuilding, MIRROR, &recase_table, "rename table to `_instar_spare`; rename table to `Person`",
			NULL },
		{ &altering, { .identifier_case = INSTAR_CASE_SNAKE }, &camel_table, "rename table to `http_home_town`",
			NULL },
	};

	(void)state;
	check(examples, INSTAR_COUNT(examples));
}

static void constraints_wait_for_the_copy(void **state)
{
	static const struct example examples[] = {
		{ &altering, MIRROR, &add_computed, "add `score`; copy `score`",
			"forbid NULL in `score`; create unique index" },
		{ &rebuilding, MIRROR, &add_computed, "add `score`; copy `score`",
			"rebuild table; create unique index" },
		{ &altering, BASIC, &add_computed, "add `score`", "nothing" },
	};

	(void)state;
	check(examples, INSTAR_COUNT(examples));
}

static void names_that_cannot_be_had_halt(void **state)
{
	static const char *from[] = { "name" };
	static const char *to[] = { "label" };
	static struct instar_table_rule rule = { .source = "person", .renamed = { from, 1 }, .renamed_to = { to, 1 } };
	static const struct example examples[] = {
		{ &altering, MIRROR, &add_namesake, "add `Age`", NULL },
		{ &rebuilding, MIRROR, &add_namesake,
			"halt: columns \"age\" and \"Age\" would both be \"Age\" on the target", NULL },
		{ &altering, { .identifier_case = INSTAR_CASE_LOWER }, &add_namesake,
			"halt: columns \"age\" and \"Age\" would both be \"age\" on the target", NULL },
		{ &altering, MIRROR, &long_table,
			"halt: the name \"a_name_of_thirty_one_characters\" is longer than the target's 30 bytes",
			NULL },
		{ &altering, { .map = &rule, .map_count = 1 }, &drop_name,
			"halt: column \"name\" was dropped, but \"map\" sends it to \"label\"", NULL },
	};

	(void)state;
	check(examples, INSTAR_COUNT(examples));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(columns_follow_the_evolution_mode),
		cmocka_unit_test(rows_that_the_source_has_lost_survive),
		cmocka_unit_test(names_are_free_before_they_are_taken),
		cmocka_unit_test(constraints_wait_for_the_copy),
		cmocka_unit_test(names_that_cannot_be_had_halt),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
