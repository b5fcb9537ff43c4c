/* result.c - select a column so that nothing is lost, and respell what the server answers */
#include "values/floats.h"
#include "values/numbers.h"
#include "values/private.h"
#include "values/times.h"
#include "values/unicode.h"

#include <stdlib.h>
#include <string.h>

enum {
	FLOAT_TEXT_SIZE = 400, /* the largest double without an exponent */
};

static void put_call(struct instar_buffer *sql, const char *before, const char *name, const char *after)
{
	instar_buffer_put(sql, before);
	instar_buffer_quote(sql, '`', name);
	instar_buffer_put(sql, after);
}

void cell_put_selection(struct instar_buffer *sql, const struct column_type *type, const char *name)
{
	switch (type->code) {
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		/* The column itself is shown with six digits, or with those that its type declares. */
		put_call(sql, "", name, " * 1e0");
		break;
	case TYPE_BIT:
		put_call(sql, "CAST(", name, " AS UNSIGNED)");
		break;
	case TYPE_YEAR:
		put_call(sql, type->length == 2 ? "YEAR(" : "(", name, ")");
		break;
	case TYPE_ENUM:
	case TYPE_SET:
		put_call(sql, "CONCAT(CAST(", name, " AS UNSIGNED), ' ', ");
		put_call(sql, "CONVERT(", name, " USING utf8mb4))");
		break;
	default:
		instar_buffer_quote(sql, '`', name);
	}
}

static uint64_t take_unsigned(struct span *result)
{
	uint64_t number = 0;

	while (result->at < result->end && *result->at >= '0' && *result->at <= '9')
		number = number * 10 + (uint64_t)(*result->at++ - '0');
	return number;
}

static bool put_result_float(const struct column_type *type, struct span result, struct instar_buffer *text)
{
	char copy[FLOAT_TEXT_SIZE];
	size_t length = span_length(result);
	char *end;

	if (!length || length >= sizeof(copy))
		return false;
	memcpy(copy, result.at, length);
	copy[length] = '\0';
	double number = strtod(copy, &end);

	return !*end && (type->code == TYPE_FLOAT ? put_float(text, (float)number) : put_double(text, number));
}

/* Row events hold only the number, so the labels that the definition gives for it must be the server's own. */
static int put_result_labels(
	const struct column_type *type, struct span result, struct instar_buffer *text, struct instar_error *err)
{
	uint64_t number = take_unsigned(&result);
	size_t start = text->length;
	struct span space;

	instar_buffer_reserve(text, span_length(result));
	if (span_split(&result, 1, &space) && cell_put_labels(text, type, number) &&
		span_equal(result, span_of(text->data + start, text->length - start)))
		return 0;
	instar_fail(err, INSTAR_HALT, "a label of an ENUM or SET is not as the table's definition shows it");
	instar_detail(err, "A definition shows a question mark for what is no character of utf8mb3.");
	return instar_hint(err, "Change the label, make the column a VARCHAR, or omit it.");
}

/* With no more than a warning, MySQL answers with no text where it would be too long. */
static int put_result_json(struct span result, struct instar_buffer *text, struct instar_error *err)
{
	if (!span_length(result)) {
		instar_fail(err, INSTAR_HALT, "the text of a JSON document is longer than max_allowed_packet");
		return instar_hint(err, "Raise that setting on the source.");
	}
	if (unicode_valid_length(result) != span_length(result))
		return cell_fail_malformed(err);
	instar_buffer_add(text, result.at, span_length(result));
	return 0;
}

int cell_from_result(const struct cell_column *column, const char *bytes, size_t length, struct instar_buffer *text,
	struct instar_error *err)
{
	const struct column_type *type = column->type;
	struct span result = span_of(bytes, length);
	size_t start = text->length;
	bool valid = true;

	switch (type->code) {
	case TYPE_TINYINT:
	case TYPE_SMALLINT:
	case TYPE_MEDIUMINT:
	case TYPE_INT:
	case TYPE_BIGINT:
	case TYPE_DECIMAL:
	case TYPE_YEAR:
		put_plain_number(text, result);
		break;
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		valid = put_result_float(type, result, text);
		break;
	case TYPE_BIT:
		put_bits(text, take_unsigned(&result), type->length);
		valid = !span_length(result);
		break;
	case TYPE_TIME:
	case TYPE_DATETIME:
	case TYPE_TIMESTAMP:
		instar_buffer_add(text, bytes, length);
		trim_fraction(text, start);
		if (type->code == TYPE_TIMESTAMP)
			instar_buffer_put(text, UTC_SUFFIX);
		break;
	case TYPE_CHAR:
	case TYPE_VARCHAR:
	case TYPE_TINYTEXT:
	case TYPE_TEXT:
	case TYPE_MEDIUMTEXT:
	case TYPE_LONGTEXT:
		return cell_put_text(column, result, text, err);
	case TYPE_BINARY:
	case TYPE_VARBINARY:
	case TYPE_TINYBLOB:
	case TYPE_BLOB:
	case TYPE_MEDIUMBLOB:
	case TYPE_LONGBLOB:
	case TYPE_GEOMETRY:
	case TYPE_VECTOR:
		put_bytes(text, result, 0);
		break;
	case TYPE_ENUM:
	case TYPE_SET:
		return put_result_labels(type, result, text, err);
	case TYPE_JSON:
		return put_result_json(result, text, err);
	case TYPE_DATE:
	case TYPE_UUID:
	case TYPE_INET4:
	case TYPE_INET6:
		instar_buffer_add(text, bytes, length);
		valid = unicode_valid_length(result) == length;
		break;
	}
	return valid ? 0 : cell_fail_malformed(err);
}
