/* privacy.c - normal spellings, hashes, patterns that nearly match, and who is given the hash_key */
#include "config/config.h"
#include "config/pattern.h"
#include "privacy/hash.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const struct instar_type integer = { .kind = INSTAR_INT, .size = 32 };
static const struct instar_type decimal = { .kind = INSTAR_DECIMAL };
static const struct instar_type price = { .kind = INSTAR_DECIMAL, .size = 5, .scale = 2 };
static const struct instar_type real = { .kind = INSTAR_FLOAT, .size = 64 };
static const struct instar_type money = { .kind = INSTAR_MONEY };
static const struct instar_type boolean = { .kind = INSTAR_BOOL };
static const struct instar_type text = { .kind = INSTAR_TEXT };
static const struct instar_type padded = { .kind = INSTAR_TEXT, .size = 4, .is_padded = true };
static const struct instar_type date = { .kind = INSTAR_DATE };
static const struct instar_type timestamp = { .kind = INSTAR_TIMESTAMP, .scale = 6 };
static const struct instar_type zoned = { .kind = INSTAR_TIMESTAMPTZ, .scale = 6 };
static const struct instar_type bytes = { .kind = INSTAR_BYTES };

struct spelling {
	const struct instar_type *type;
	const char *given;
	const char *normal; /* NULL if it is refused */
};

static void equal_values_have_one_spelling(void **state)
{
	static const struct spelling cases[] = {
		{ &integer, "100", "100" },
		{ &decimal, "-0.00", "0" },
		{ &decimal, "100.0100", "100.01" },
		{ &decimal, "0.050", "0.05" },
		{ &decimal, "12345678901234567890123456789012345678901234567890.10",
			"12345678901234567890123456789012345678901234567890.1" },
		{ &decimal, "NaN", "NaN" },
		{ &real, "-1.5e-05", "-0.000015" },
		{ &real, "1e+3", "1000" },
		{ &real, "-Infinity", "-Infinity" },
		{ &money, "-$1,234.50", "-1234.5" },
		{ &boolean, "f", "false" },
		{ &text, "1.0 ", "1.0 " },
		{ &padded, " a  ", " a" },
	};

	(void)state;
	for (size_t i = 0; i < INSTAR_COUNT(cases); i++) {
		struct instar_value value = instar_value_of(cases[i].given);
		struct instar_buffer normal = { 0 };

		instar_value_normal(&normal, cases[i].type, &value);
		assert_string_equal(instar_buffer_text(&normal), cases[i].normal);
		instar_buffer_free(&normal);
	}
}

static void what_a_user_writes_is_a_value_or_refused(void **state)
{
	static const struct spelling cases[] = {
		{ &integer, "007", "7" },
		{ &integer, "TRUE", "1" },
		{ &integer, "2147483648", NULL },
		{ &integer, "1e99999999999999999999", NULL },
		{ &integer, "", NULL },
		{ &integer, "1,000", NULL },
		{ &price, "1.005", NULL },
		{ &real, "1.5e30", "1500000000000000000000000000000" },
		{ &boolean, "Off", "false" },
		{ &boolean, "maybe", NULL },
		{ &padded, "abcd  ", "abcd" },
		{ &padded, "abcde", NULL },
		{ &date, "2024-02-29", "2024-02-29" },
		{ &date, "29.2.2024", NULL },
		{ &date, "2023-02-29", NULL },
		{ &date, "2024-02-29 00:00:00", NULL },
		{ &timestamp, "2024-02-29T10:00:00.000", "2024-02-29 10:00:00" },
		{ &timestamp, "2024-02-29", NULL },
		{ &timestamp, "2024-02-29T10:00:00Z", NULL },
		{ &zoned, "2024-02-29 10:00:00.10+00:00", "2024-02-29 10:00:00.1+00" },
		{ &zoned, "2024-02-29 10:00:00", NULL },
		{ &bytes, "\\x00FF", "\\x00ff" },
		{ &bytes, "abc", NULL },
	};

	(void)state;
	for (size_t i = 0; i < INSTAR_COUNT(cases); i++) {
		struct instar_buffer normal = { 0 };
		bool is_value = instar_text_normal(&normal, cases[i].type, cases[i].given);

		assert_string_equal(is_value ? instar_buffer_text(&normal) : "refused",
			cases[i].normal ? cases[i].normal : "refused");
		instar_buffer_free(&normal);
	}
}

/* Test case 2 of RFC 4231. */
static void a_hash_is_hmac_sha_256(void **state)
{
	static const char data[] = "what do ya want for nothing?";
	char hash[INSTAR_HASH_LENGTH + 1] = { 0 };
	struct hasher *hasher = hasher_new("Jefe");

	(void)state;
	hasher_digest(hasher, "another value", 1, hash);
	hasher_digest(hasher, data, strlen(data), hash);
	hasher_free(hasher);
	assert_string_equal(hash, "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

static void a_long_pattern_nearly_matches_with_one_slip(void **state)
{
	static const char *const slips[] = { "PASSWORD*", "pasword*", "passsword*", "passwrod*", "passwort*" };

	(void)state;
	for (size_t i = 0; i < INSTAR_COUNT(slips); i++)
		assert_true(pattern_nearly_matches(slips[i], "password_hash"));
	assert_false(pattern_nearly_matches("password*", "passport"));
	assert_false(pattern_nearly_matches("token*", "taken_at"));
}

static bool is_given_key(const struct pipeline_config *pipeline, const struct connector_config *own)
{
	struct instar_arena arena = { 0 };
	json_t *json = config_pipeline_to_json(pipeline, own);
	bool is_given = strstr(instar_json_dump(&arena, json), "pepper") != NULL;

	json_decref(json);
	instar_arena_free(&arena);
	return is_given;
}

static void only_its_own_writer_gets_a_hash_key(void **state)
{
	struct target_config targets[] = { { .name = "hashed", .hash_key = "pepper" }, { .name = "plain" } };
	const struct pipeline_config pipeline = { .name = "shop", .targets = targets, .target_count = 2 };

	(void)state;
	assert_true(is_given_key(&pipeline, &targets[0].connector));
	assert_false(is_given_key(&pipeline, &targets[1].connector));
	assert_false(is_given_key(&pipeline, &pipeline.source.connector));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_values_have_one_spelling),
		cmocka_unit_test(what_a_user_writes_is_a_value_or_refused),
		cmocka_unit_test(a_hash_is_hmac_sha_256),
		cmocka_unit_test(a_long_pattern_nearly_matches_with_one_slip),
		cmocka_unit_test(only_its_own_writer_gets_a_hash_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
