/* types.c - a type of every kind, each with the values at its edges */
#include "conform/script.h"

#include <stdlib.h>

#define INT32                                                                                                          \
	{                                                                                                              \
		INSTAR_INT, 32, .native = "int32"                                                                      \
	}
#define TEXT                                                                                                           \
	{                                                                                                              \
		INSTAR_TEXT, .native = "text"                                                                          \
	}

static const struct instar_member of_numbers[] = { { NULL, INT32 } };
static const struct instar_member of_texts[] = { { NULL, TEXT } };
static const struct instar_member fields[] = { { "number", INT32 }, { "word", TEXT } };

const struct script_sample script_samples[] = {
	{ { INSTAR_BOOL, .native = "bool" }, { "t", "f" } },
	{ { INSTAR_INT, 16, .native = "int16" }, { "-32768", "32767", "0" } },
	{ INT32, { "-2147483648", "2147483647", "-1" } },
	{ { INSTAR_INT, 64, .native = "int64" },
		{ "-9223372036854775808", "9223372036854775807", "9007199254740993" } },
	{ { INSTAR_INT, 65, .is_unsigned = true, .native = "uint64" }, { "0", "18446744073709551615" } },
	{ { INSTAR_DECIMAL, 20, 2, .native = "decimal20" },
		{ "-999999999999999999.99", "999999999999999999.99", "0.01", "0.00", "NaN" } },
	{ { INSTAR_DECIMAL, .native = "decimal" },
		{ "123456789012345678901234567890123456789012345678901234567890123456789.0123456789",
			"-0.000000000000000000000000000000000000001", "NaN", "Infinity", "-Infinity" } },
	{ { INSTAR_MONEY, .native = "money" }, { "-$92,233,720,368,547,758.08", "$1,234.50", "$0.00" } },
	/* Six digits at most: some targets show no more of a 32-bit float. */
	{ { INSTAR_FLOAT, 32, .native = "float32" }, { "0.1", "-3.40282e+38", "1.17549e-38", "NaN", "Infinity" } },
	{ { INSTAR_FLOAT, 64, .native = "float64" },
		{ "0.30000000000000004", "-1.7976931348623157e+308", "2.2250738585072014e-308", "5e-324", "0", "NaN",
			"Infinity", "-Infinity" } },
	{ TEXT,
		{ "", "NULL", "\\N", " it's \"quoted\" \\ %s `x` $1 ? ", "line\r\nbreak\ttab\x01\n\\.\n",
			"\u00e9\u4e16\U0001F600e\u0301", "'); DROP TABLE t; --", "007" } },
	{ { INSTAR_TEXT, 8, .native = "text8" },
		{ "12345678", "a ",
			"\U0001F600\U0001F600\U0001F600\U0001F600\U0001F600\U0001F600\U0001F600\U0001F600" } },
	{ { INSTAR_BYTES, .native = "bytes" }, { "\\x", "\\x00", "\\x00ff5c270a0d1a80", "\\x313233" } },
	{ { INSTAR_BITS, 12, .native = "bits" }, { "000000000001", "111111111111", "0" } },
	{ { INSTAR_DATE, .native = "date" },
		{ "2024-02-29", "0001-01-01", "9999-12-31", "0044-03-15 BC", "10000-01-01", "infinity", "-infinity" } },
	{ { INSTAR_TIME, 0, 6, .native = "time" }, { "00:00:00", "23:59:59.999999", "12:30:00.25", "24:00:00" } },
	{ { INSTAR_TIMETZ, 0, 6, .native = "timetz" }, { "23:59:59.25+05:45", "00:00:00-12" } },
	{ { INSTAR_TIMESTAMP, 0, 6, .native = "timestamp" },
		{ "2024-02-29 23:59:59.999999", "0001-01-01 00:00:00", "9999-12-31 23:59:59", "2024-03-31 02:30:00",
			"0044-03-15 12:00:00 BC", "infinity" } },
	{ { INSTAR_TIMESTAMPTZ, 0, 6, .native = "timestamptz" },
		{ "1969-12-31 23:59:59.999999+00", "2038-01-19 03:14:08+00", "2024-10-27 00:30:00.5+00",
			"-infinity" } },
	{ { INSTAR_INTERVAL, 0, 6, .native = "interval" },
		{ "1 year 2 mons 3 days 04:05:06.789", "-838:59:59", "00:00:00" } },
	{ { INSTAR_UUID, .native = "uuid" },
		{ "00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11" } },
	{ { INSTAR_JSON, .native = "json" },
		{ "{\"a\": [1, 2.5, null], \"b\": \"\\\"\u00e9\\n\"}", "null", "[]", "\"text\"", "9007199254740993" } },
	{ { INSTAR_ARRAY, .delimiter = ',', .native = "numbers", .members = of_numbers, .member_count = 1 },
		{ "{}", "{1,NULL,-3}", "{{1,2},{3,4}}" } },
	{ { INSTAR_ARRAY, .delimiter = ',', .native = "texts", .members = of_texts, .member_count = 1 },
		{ "{\"\",\"NULL\",NULL,\"a \\\"b\\\" \\\\ {c},\"}" } },
	{ { INSTAR_RECORD, .native = "record", .members = fields, .member_count = 2 },
		{ "(1,\"a \"\"b\"\"\")", "(,)" } },
	{ { INSTAR_OTHER, .native = "other" }, { "192.168.0.0/24", "(1.5,-2)", "" } },
};

const size_t script_sample_count = INSTAR_COUNT(script_samples);

struct instar_type script_type(const char *name)
{
	for (size_t i = 0; i < script_sample_count; i++) {
		if (instar_same(script_samples[i].type.native, name))
			return script_samples[i].type;
	}
	abort();
}
