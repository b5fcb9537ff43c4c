/* value.c - test the spellings of values, and which columns hold them */
#include <instar/value.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cmocka.h>
#include <jansson.h>

#define SIZED(name, digits, places)                                                                                    \
	(&(const struct instar_type){ .kind = INSTAR_##name, .size = (digits), .scale = (places) })
#define PLAIN(name) SIZED(name, 0, 0)
#define TIMED(name) SIZED(name, 0, 6)
#define ARRAY_OF(...) (&(const struct instar_type)ARRAY_TYPE(',', __VA_ARGS__))
#define ARRAY_TYPE(mark, ...)                                                                                          \
	{                                                                                                              \
		.kind = INSTAR_ARRAY, .delimiter = (mark), .member_count = 1, .members = &(const struct instar_member) \
		{                                                                                                      \
			.type = __VA_ARGS__                                                                            \
		}                                                                                                      \
	}
#define RECORD_TYPE(fields)                                                                                            \
	{                                                                                                              \
		.kind = INSTAR_RECORD, .members = (fields), .member_count = INSTAR_COUNT(fields)                       \
	}

static const struct instar_member address_fields[] = {
	{ "street", { .kind = INSTAR_TEXT } },
	{ "zip", { .kind = INSTAR_INT } },
};
static const struct instar_member contact_fields[] = {
	{ "home", RECORD_TYPE(address_fields) },
	{ "tags", ARRAY_TYPE(',', { .kind = INSTAR_TEXT }) },
};
static const struct instar_type address = RECORD_TYPE(address_fields);
static const struct instar_type boxes = ARRAY_TYPE(';', { .kind = INSTAR_OTHER });

struct spelling {
	const struct instar_type *type;
	const char *text;
	const char *expected;
};

static const struct spelling json_spellings[] = {
	{ PLAIN(TEXT), "", "\"\"" },
	{ PLAIN(TEXT), "a\"\\\n\t\x01é😀", "\"a\\\"\\\\\\n\\t\\u0001é😀\"" },
	{ PLAIN(TEXT), "\xff-\xed\xa0\x80-\xc3", "\"\\ufffd-\\ufffd\\ufffd\\ufffd-\\ufffd\"" },
	{ PLAIN(BOOL), "t", "true" },
	{ PLAIN(BOOL), "f", "false" },
	{ PLAIN(BOOL), "yes", "\"yes\"" },
	{ PLAIN(INT), "-9223372036854775808", "-9223372036854775808" },
	{ PLAIN(INT), "007", "\"007\"" },
	{ PLAIN(DECIMAL), "99999999999999999999.999999999999999990", "99999999999999999999.999999999999999990" },
	{ PLAIN(DECIMAL), "NaN", "\"NaN\"" },
	{ PLAIN(FLOAT), "1.5e+30", "1.5e+30" },
	{ PLAIN(FLOAT), "-Infinity", "\"-Infinity\"" },
	{ PLAIN(MONEY), "-$92,233,720,368,547,758.08", "-92233720368547758.08" },
	{ PLAIN(BYTES), "\\x", "\"\"" },
	{ PLAIN(BYTES), "\\xff", "\"/w==\"" },
	{ PLAIN(BYTES), "\\x00ff", "\"AP8=\"" },
	{ PLAIN(BYTES), "\\x666f6f626172", "\"Zm9vYmFy\"" },
	{ PLAIN(BYTES), "\\xzz", "\"\\\\xzz\"" },
	{ PLAIN(BITS), "0101", "\"0101\"" },
	{ TIMED(TIMESTAMPTZ), "2024-02-29 23:59:59.25+00", "\"2024-02-29T23:59:59.25Z\"" },
	{ TIMED(TIMESTAMP), "-infinity", "\"-infinity\"" },
	{ PLAIN(JSON), " {\"a b\" :\r\n\t[1.10, 1e400, {} , [ ]], \"a b\": \"\\u0000\\\"\"} ",
		"{\"a b\":[1.10,1e400,{},[]],\"a b\":\"\\u0000\\\"\"}" },
	{ PLAIN(JSON), "null", "null" },
	{ PLAIN(JSON), "[1,]", "\"[1,]\"" },
	{ PLAIN(JSON), "[1 2]", "\"[1 2]\"" },
	{ PLAIN(JSON), "{1:2}", "\"{1:2}\"" },
	{ PLAIN(JSON), "\"a\nb\"", "\"\\\"a\\nb\\\"\"" },
	{ &address, "(a,1)", "\"(a,1)\"" },
	{ ARRAY_OF({ .kind = INSTAR_INT }), "{}", "[]" },
	{ ARRAY_OF({ .kind = INSTAR_INT }), "{{1,2},{3,NULL}}", "[[1,2],[3,null]]" },
	{ ARRAY_OF({ .kind = INSTAR_INT }), "[0:0][-2:-1]={{7,8}}", "[[7,8]]" },
	{ ARRAY_OF({ .kind = INSTAR_INT }), "{1,2", "\"{1,2\"" },
	{ ARRAY_OF({ .kind = INSTAR_INT }), "{1,}", "\"{1,}\"" },
	{ ARRAY_OF({ .kind = INSTAR_TEXT }), "{\"NULL\",NULL,\"\",\"a,b\",\"{x}\",\"q\\\"\\\\\"}",
		"[\"NULL\",null,\"\",\"a,b\",\"{x}\",\"q\\\"\\\\\"]" },
	{ ARRAY_OF({ .kind = INSTAR_FLOAT }), "{NaN,1e+100}", "[\"NaN\",1e+100]" },
	{ ARRAY_OF({ .kind = INSTAR_BYTES }), "{\"\\\\x00ff\"}", "[\"\\\\x00ff\"]" },
	{ ARRAY_OF({ .kind = INSTAR_DATE }), "{\"0044-03-15 BC\",infinity}", "[\"-0043-03-15\",\"infinity\"]" },
	{ ARRAY_OF({ .kind = INSTAR_JSON }), "{\"{\\\"a\\\": 1.0}\",\"null\",2}", "[{\"a\":1.0},null,2]" },
	{ &boxes, "{(1,1),(0,0);(2,2),(1,1)}", "[\"(1,1),(0,0)\",\"(2,2),(1,1)\"]" },
	{ ARRAY_OF(RECORD_TYPE(address_fields)), "{\"(\\\"a \\\"\\\"b\\\"\\\"\\\",1)\",\"(,)\",\"(\\\"\\\",)\"}",
		"[{\"street\":\"a \\\"b\\\"\",\"zip\":1},{\"street\":null,\"zip\":null},{\"street\":\"\",\"zip\":null}]" },
	{ ARRAY_OF(RECORD_TYPE(address_fields)), "{(a),\"(a,1,2)\"}", "[\"(a)\",\"(a,1,2)\"]" },
	{ ARRAY_OF(RECORD_TYPE(contact_fields)), "{\"(\\\"(a,1)\\\",\\\"{x,y}\\\")\"}",
		"[{\"home\":{\"street\":\"a\",\"zip\":1},\"tags\":[\"x\",\"y\"]}]" },
};

static const struct spelling portable_spellings[] = {
	{ PLAIN(DATE), "2024-02-29", "2024-02-29" },
	{ PLAIN(DATE), "0044-03-15 BC", "-0043-03-15" },
	{ PLAIN(DATE), "0001-01-01 BC", "0000-01-01" },
	{ PLAIN(DATE), "5874897-12-31", "+5874897-12-31" },
	{ PLAIN(DATE), "infinity", "infinity" },
	{ PLAIN(DATE), "soon", "soon" },
	{ TIMED(TIME), "24:00:00", "24:00:00" },
	{ TIMED(TIMETZ), "23:59:59.25+05:45", "18:14:59.25Z" },
	{ TIMED(TIMETZ), "00:00:00+15:59:59", "08:00:01Z" },
	{ TIMED(TIMETZ), "23:00:00-02", "01:00:00Z" },
	{ TIMED(TIMESTAMP), "294276-12-31 23:59:59.999999", "+294276-12-31T23:59:59.999999" },
	{ TIMED(TIMESTAMPTZ), "0001-12-31 23:59:59+00 BC", "0000-12-31T23:59:59Z" },
	{ TIMED(INTERVAL), "1 day 02:00:00", "1 day 02:00:00" },
	{ PLAIN(MONEY), "$1,234.50", "1234.50" },
	{ PLAIN(MONEY), "12 EUR", "12 EUR" },
	{ PLAIN(BYTES), "\\x00", "\\x00" },
	{ PLAIN(JSON), "{ }", "{ }" },
	{ ARRAY_OF({ .kind = INSTAR_BOOL }), "{t,f}", "[true,false]" },
};

static const struct fit {
	const struct instar_type *type;
	const struct instar_type *column;
	const char *fitting; /* either may be NULL */
	const char *unfitting;
} fits[] = {
	{ PLAIN(INT), SIZED(INT, 16, 0), "32767", "32768" },
	{ PLAIN(INT), SIZED(INT, 16, 0), "-32768", "-32769" },
	{ PLAIN(INT), SIZED(INT, 16, 0), "32000", "40000" },
	{ PLAIN(INT), SIZED(INT, 64, 0), "9223372036854775807", "9223372036854775808" },
	{ PLAIN(INT), SIZED(INT, 65, 0), "18446744073709551615", "100000000000000000000" },
	{ PLAIN(DECIMAL), SIZED(INT, 32, 0), "12.000", "12.001" },
	{ PLAIN(DECIMAL), SIZED(INT, 32, 0), "0.00", "NaN" },
	{ PLAIN(FLOAT), SIZED(INT, 64, 0), "1e+15", "1e+19" },
	{ PLAIN(FLOAT), PLAIN(INT), "-0", "Infinity" },
	{ PLAIN(DECIMAL), SIZED(DECIMAL, 5, 2), "-999.9900", "1000" },
	{ PLAIN(DECIMAL), SIZED(DECIMAL, 5, 2), "0.01", "0.001" },
	{ PLAIN(DECIMAL), SIZED(DECIMAL, 5, 2), "NaN", "Infinity" },
	{ PLAIN(DECIMAL), SIZED(DECIMAL, 5, -3), "99999000", "1500" },
	{ PLAIN(DECIMAL), SIZED(DECIMAL, 3, 6), "0.000999", "0.001" },
	{ PLAIN(FLOAT), SIZED(DECIMAL, 5, 5), "1e-05", "1.5e-05" },
	{ PLAIN(FLOAT), PLAIN(DECIMAL), "-Infinity", NULL },
	{ PLAIN(MONEY), SIZED(DECIMAL, 6, 2), "-$1,234.50", "$10,000.00" },
	{ PLAIN(DECIMAL), PLAIN(MONEY), "92233720368547758.07", "0.001" },
	{ SIZED(FLOAT, 64, 0), SIZED(FLOAT, 32, 0), "0.1", "0.30000000000000004" },
	{ SIZED(FLOAT, 64, 0), SIZED(FLOAT, 32, 0), "0.10000000149011612", "0.100000001" },
	{ SIZED(FLOAT, 64, 0), SIZED(FLOAT, 32, 0), "3.4028235e+38", "3.5e+38" },
	{ SIZED(FLOAT, 64, 0), SIZED(FLOAT, 32, 0), "NaN", "1e-50" },
	{ PLAIN(INT), SIZED(FLOAT, 32, 0), "2147483648", "16777217" },
	{ PLAIN(INT), SIZED(FLOAT, 64, 0), "9007199254740992", "9007199254740993" },
	{ PLAIN(TEXT), SIZED(TEXT, 3, 0), "é😀a", "abcd" },
	{ PLAIN(INT), SIZED(TEXT, 3, 0), "-12", "-123" },
	{ ARRAY_OF({ .kind = INSTAR_TEXT }), SIZED(TEXT, 5, 0), "{a}", "{a,b}" },
	{ PLAIN(BYTES), PLAIN(TEXT), "\\x00", NULL },
	{ PLAIN(BYTES), SIZED(BYTES, 2, 0), "\\x00ff", "\\x00ff00" },
	{ PLAIN(BITS), SIZED(BITS, 3, 0), "101", "1010" },
	{ PLAIN(BITS), PLAIN(INT), NULL, "101" },
	{ TIMED(TIME), SIZED(TIME, 0, 2), "10:00:00.250", "10:00:00.125" },
	{ TIMED(TIMESTAMPTZ), PLAIN(TIMESTAMPTZ), "2024-01-01 10:00:00+00", "2024-01-01 10:00:00.5+00" },
	{ TIMED(INTERVAL), SIZED(INTERVAL, 0, 1), "1 day 00:00:01.5", "00:00:01.55" },
	{ TIMED(TIMESTAMP), PLAIN(DATE), "2024-01-01 00:00:00", "2024-01-01 00:00:00.000001" },
	{ TIMED(TIMESTAMPTZ), PLAIN(DATE), "infinity", "2024-01-01 01:00:00+00" },
	{ PLAIN(DATE), TIMED(TIMESTAMP), "0044-03-15 BC", "5874897-12-31" },
	{ TIMED(TIMETZ), TIMED(TIME), "10:00:00+00", "10:00:00+01" },
	{ TIMED(TIMESTAMP), TIMED(TIME), NULL, "2024-01-01 10:00:00" },
	{ PLAIN(TEXT), SIZED(INT, 32, 0), "-42", "42.0" },
	{ PLAIN(TEXT), SIZED(INT, 32, 0), "0", "007" },
	{ PLAIN(TEXT), PLAIN(DECIMAL), "1.50", " 1" },
	{ PLAIN(TEXT), SIZED(FLOAT, 64, 0), "1.5e+30", "1e99999999999999999999999" },
	{ PLAIN(TEXT), PLAIN(BOOL), "t", "true" },
	{ PLAIN(INT), PLAIN(BOOL), "1", "2" },
	{ PLAIN(TEXT), PLAIN(DATE), "2024-02-29", "2023-02-29" },
	{ PLAIN(TEXT), TIMED(TIME), "24:00:00", "24:00:01" },
	{ PLAIN(TEXT), TIMED(TIMESTAMPTZ), "2024-01-01 10:00:00+00", "2024-01-01 10:00:00" },
	{ PLAIN(TEXT), PLAIN(UUID), "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "a0eebc999c0b4ef8bb6d6bb9bd380a11" },
	{ PLAIN(TEXT), PLAIN(JSON), "{\"a\": 1}", "a" },
	{ PLAIN(TEXT), PLAIN(OTHER), "anything", NULL },
	{ PLAIN(TEXT), &address, "anything", NULL },
	{ PLAIN(TEXT), ARRAY_OF({ .kind = INSTAR_INT }), "{1,2}", "1" },
	{ ARRAY_OF({ .kind = INSTAR_INT }), ARRAY_OF({ .kind = INSTAR_INT, .size = 16 }), "{{1},{NULL}}", "{1,70000}" },
	{ ARRAY_OF({ .kind = INSTAR_TEXT }), ARRAY_OF({ .kind = INSTAR_TEXT, .size = 1 }), "{\"\\\"\"}", "{a,bc}" },
};

typedef void respeller(struct instar_buffer *out, const struct instar_type *type, const struct instar_value *value);

/* With no byte after it, so that a sanitizer sees any read past its end. */
static char *bare_copy(const char *text, size_t length)
{
	return memcpy(instar_zalloc(length ? length : 1), text, length);
}

static void check_spellings(respeller *respell, const struct spelling *spellings, size_t count)
{
	for (const struct spelling *spelling = spellings; spelling < spellings + count; spelling++) {
		struct instar_buffer out = { 0 };
		struct instar_value value = instar_value_of(spelling->text);
		char *copy = bare_copy(value.data, value.length);

		value.data = copy;
		instar_buffer_char(&out, '>');
		respell(&out, spelling->type, &value);
		assert_int_equal(out.data[0], '>');
		assert_string_equal(instar_buffer_text(&out) + 1, spelling->expected);
		instar_buffer_free(&out);
		free(copy);
	}
}

static void values_become_json(void **state)
{
	(void)state;
	check_spellings(instar_value_json, json_spellings, INSTAR_COUNT(json_spellings));
}

static void values_become_portable(void **state)
{
	(void)state;
	check_spellings(instar_value_portable, portable_spellings, INSTAR_COUNT(portable_spellings));
	for (size_t i = 0; i < INSTAR_COUNT(portable_spellings); i++) {
		const struct spelling *spelling = &portable_spellings[i];

		assert_true(
			instar_type_is_respelled(spelling->type) || instar_same(spelling->text, spelling->expected));
	}
	assert_false(instar_type_is_respelled(PLAIN(TEXT)));
}

static void null_and_nul_are_spelled_out(void **state)
{
	struct instar_buffer out = { 0 };
	struct instar_value null = instar_value_of(NULL);

	(void)state;
	instar_value_json(&out, PLAIN(INT), &null);
	instar_json_string(&out, "a\0b", 3);
	assert_string_equal(instar_buffer_text(&out), "null\"a\\u0000b\"");
	instar_buffer_free(&out);
}

static void bytes_are_decoded(void **state)
{
	struct instar_buffer out = { 0 };
	struct instar_value value = instar_value_of("\\x00fF9a");

	(void)state;
	instar_value_bytes(&out, &value);
	assert_int_equal(out.length, 3);
	assert_memory_equal(out.data, "\x00\xff\x9a", 3);
	instar_buffer_free(&out);
}

static void times_have_milliseconds(void **state)
{
	char text[INSTAR_TIME_SIZE];

	(void)state;
	instar_time_text(1767323045678999, text);
	assert_string_equal(text, "2026-01-02T03:04:05.678Z");
	instar_time_text(-1, text);
	assert_string_equal(text, "1969-12-31T23:59:59.999Z");
	instar_time_text(INT64_MAX, text);
	assert_string_equal(text, "+294247-01-10T04:00:54.775Z");
}

static void columns_hold_only_exact_values(void **state)
{
	(void)state;
	for (const struct fit *fit = fits; fit < fits + INSTAR_COUNT(fits); fit++) {
		struct instar_value fitting = instar_value_of(fit->fitting);
		struct instar_value unfitting = instar_value_of(fit->unfitting);

		if (fit->fitting && !instar_value_fits(fit->type, &fitting, fit->column))
			fail_msg("row %td: %s should fit", fit - fits, fit->fitting);
		if (fit->unfitting && instar_value_fits(fit->type, &unfitting, fit->column))
			fail_msg("row %td: %s should not fit", fit - fits, fit->unfitting);
	}
}

static void assert_one_line_of_json(const struct instar_type *type, const char *text, size_t length)
{
	struct instar_buffer out = { 0 };
	char *copy = bare_copy(text, length);
	struct instar_value value = { copy, (uint32_t)length, INSTAR_PRESENT };
	json_error_t error;

	instar_value_json(&out, type, &value);
	json_t *json = json_loadb(out.data, out.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
	if (!json && json_error_code(&error) != json_error_numeric_overflow)
		fail_msg("%s: %s", instar_buffer_text(&out), error.text);
	assert_null(memchr(out.data, '\n', out.length));
	json_decref(json);
	instar_buffer_free(&out);
	free(copy);
}

static void damaged_values_still_give_json(void **state)
{
	static const char damage[] = "\"\\{}[](),:.-e0 \n\xc3";

	(void)state;
	for (size_t i = 0; i < INSTAR_COUNT(json_spellings); i++) {
		const struct spelling *spelling = &json_spellings[i];
		size_t length = strlen(spelling->text);
		char *text = bare_copy(spelling->text, length);

		for (size_t at = 0; at < length; at++) {
			assert_one_line_of_json(spelling->type, text, at);
			for (size_t j = 0; j < sizeof(damage); j++) {
				text[at] = damage[j];
				assert_one_line_of_json(spelling->type, text, length);
			}
			text[at] = spelling->text[at];
		}
		free(text);
	}
}

static void deep_nesting_needs_no_deep_stack(void **state)
{
	const size_t depth = 1000000;
	char *text = memset(instar_zalloc(depth), '[', depth);

	(void)state;
	assert_one_line_of_json(PLAIN(JSON), text, depth);
	assert_one_line_of_json(&boxes, memset(text, '{', depth), depth);
	free(text);
}

static void instants_agree_with_the_c_library(void **state)
{
	const time_t first = -62135596800;
	const time_t last = 253402300799;
	const time_t step = 97 * 86400 + 3671;

	(void)state;
	for (time_t second = first; second <= last; second += step) {
		char text[INSTAR_TIME_SIZE];
		struct tm at;
		int64_t time;

		gmtime_r(&second, &at);
		snprintf(text, sizeof(text), "%04d-%02d-%02d %02d:%02d:%02d.25", (at.tm_year + 1900) % 10000,
			(char)(at.tm_mon + 1), (char)at.tm_mday, (char)at.tm_hour, (char)at.tm_min, (char)at.tm_sec);
		struct instar_value value = instar_value_of(text);
		assert_true(instar_value_time(INSTAR_TIMESTAMP, &value, &time));
		assert_int_equal(time, second * 1000000 + 250000);
	}
}

static void some_timestamps_are_no_instants(void **state)
{
	static const char *const texts[] = { "infinity", "0000-00-00 00:00:00", "2023-02-29 00:00:00",
		"2024-01-01 24:00:00", "2024-01-01 00:00:00.1234567", "0044-03-15 00:00:00 BC",
		"10000-01-01 00:00:00" };

	(void)state;
	for (size_t i = 0; i < INSTAR_COUNT(texts); i++) {
		struct instar_value value = instar_value_of(texts[i]);

		assert_false(instar_value_time(INSTAR_TIMESTAMP, &value, &(int64_t){ 0 }));
	}
}

static void a_long_string_is_escaped_at_every_place(void **state)
{
	static const char specials[] = { '"', '\\', '\n', '\x1f', '\0' };
	char text[70];

	(void)state;
	for (size_t i = 0; i / sizeof(text) < sizeof(specials); i++) {
		struct instar_buffer out = { 0 };

		memset(text, 'a', sizeof(text));
		text[i % sizeof(text)] = specials[i / sizeof(text)];
		instar_json_string(&out, text, sizeof(text));
		json_t *parsed = json_loadb(out.data, out.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
		assert_int_equal(json_string_length(parsed), sizeof(text));
		assert_memory_equal(json_string_value(parsed), text, sizeof(text));
		json_decref(parsed);
		instar_buffer_free(&out);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_become_json),
		cmocka_unit_test(values_become_portable),
		cmocka_unit_test(null_and_nul_are_spelled_out),
		cmocka_unit_test(bytes_are_decoded),
		cmocka_unit_test(times_have_milliseconds),
		cmocka_unit_test(columns_hold_only_exact_values),
		cmocka_unit_test(damaged_values_still_give_json),
		cmocka_unit_test(deep_nesting_needs_no_deep_stack),
		cmocka_unit_test(instants_agree_with_the_c_library),
		cmocka_unit_test(some_timestamps_are_no_instants),
		cmocka_unit_test(a_long_string_is_escaped_at_every_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
