/* cell.c - a value of a row image, in the model's spelling */
#include "values/binary_json.h"
#include "values/floats.h"
#include "values/identifiers.h"
#include "values/numbers.h"
#include "values/private.h"
#include "values/times.h"

#define ZLIB_CONST
#include <zlib.h>

#include <string.h>

/* The first byte of a value in a compressed column is 0, or these bits. */
enum {
	METHOD_BITS = 0xf0,
	METHOD_ZLIB = 0x80,
	NO_ZLIB_WRAPPER = 0x08,
	LENGTH_SIZE_BITS = 0x07,
};

enum {
	UPDATE_LENGTH_SIZE = 4,
};

struct cell_column cell_column_of(const struct column_type *type, struct charsets *charsets)
{
	return (struct cell_column){
		.type = type,
		.charsets = charsets,
		.charset = type->charset ? charset_named(charsets, type->charset) : NULL,
	};
}

int cell_fail_malformed(struct instar_error *err)
{
	return instar_fail(err, INSTAR_HALT, "the server sent a value that is not of its column's type");
}

int cell_put_text(
	const struct cell_column *column, struct span bytes, struct instar_buffer *text, struct instar_error *err)
{
	size_t start = text->length;

	if (!column->charset)
		return instar_fail(err, INSTAR_HALT, "the server does not know the column's character set");
	if (charset_decode(column->charsets, column->charset, (const char *)bytes.at, span_length(bytes), text, err) <
		0)
		return -1;
	while (column->type->code == TYPE_CHAR && text->length > start && text->data[text->length - 1] == ' ')
		text->length--;
	return 0;
}

bool cell_put_labels(struct instar_buffer *text, const struct column_type *type, uint64_t number)
{
	size_t start = text->length;

	if (type->code == TYPE_ENUM) {
		/* 0 is what a value that is no label became, outside strict mode. */
		if (number > 0 && number <= type->labels.count)
			instar_buffer_put(text, type->labels.items[number - 1]);
		return number <= type->labels.count;
	}
	for (size_t i = 0; number && i < type->labels.count; i++, number >>= 1) {
		if (!(number & 1))
			continue;
		if (text->length > start)
			instar_buffer_char(text, ',');
		instar_buffer_put(text, type->labels.items[i]);
	}
	return !number;
}

static struct time_parts time_parts_of(const struct cell_column *column, struct span stored)
{
	switch (column->layout.wire_type) {
	case WIRE_TIME2:
		return stored_time(stored);
	case WIRE_DATETIME2:
		return stored_datetime(stored);
	case WIRE_TIMESTAMP2:
		return stored_timestamp(stored);
	case WIRE_TIME:
		return old_time(stored, column->type->decimals);
	case WIRE_DATETIME:
		return old_datetime(stored, column->type->decimals);
	case WIRE_TIMESTAMP:
		return old_timestamp(stored, column->type->decimals);
	default:
		return stored_date(stored);
	}
}

static bool put_temporal(const struct cell_column *column, struct span stored, struct instar_buffer *text)
{
	struct time_parts parts = time_parts_of(column, stored);
	enum type_code code = column->type->code;
	size_t start = text->length;

	if (code == TYPE_DATE)
		return put_date(text, &parts);
	if (!(code == TYPE_TIME ? put_time(text, &parts) : put_datetime(text, &parts)))
		return false;
	trim_fraction(text, start);
	if (code == TYPE_TIMESTAMP)
		instar_buffer_put(text, UTC_SUFFIX);
	return true;
}

/* The byte 0 is the year 0, but MariaDB reads it as 2000 in a YEAR(2). */
static uint64_t year_of(const struct column_type *type, uint64_t stored)
{
	if (stored)
		return 1900 + stored;
	return type->length == 2 ? 2000 : 0;
}

static bool put_stored_float(struct instar_buffer *text, struct span stored)
{
	uint64_t bits = span_little_endian(stored);
	uint32_t narrow_bits = (uint32_t)bits;
	float narrow;
	double wide;

	memcpy(&narrow, &narrow_bits, sizeof(narrow));
	memcpy(&wide, &bits, sizeof(wide));
	return span_length(stored) == sizeof(narrow) ? put_float(text, narrow) : put_double(text, wide);
}

static int put_stored(
	const struct cell_column *column, struct span stored, struct instar_buffer *text, struct instar_error *err)
{
	const struct column_type *type = column->type;
	bool valid = true;

	switch (type->code) {
	case TYPE_TINYINT:
	case TYPE_SMALLINT:
	case TYPE_MEDIUMINT:
	case TYPE_INT:
	case TYPE_BIGINT:
		put_integer(text, stored, type->is_unsigned);
		break;
	case TYPE_DECIMAL:
		valid = put_decimal(text, stored, type->length, type->decimals);
		break;
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		valid = put_stored_float(text, stored);
		break;
	case TYPE_BIT:
		put_bits(text, span_big_endian(stored), type->length);
		break;
	case TYPE_DATE:
	case TYPE_TIME:
	case TYPE_DATETIME:
	case TYPE_TIMESTAMP:
		valid = put_temporal(column, stored, text);
		break;
	case TYPE_YEAR:
		put_unsigned(text, year_of(type, span_little_endian(stored)));
		break;
	case TYPE_CHAR:
	case TYPE_VARCHAR:
	case TYPE_TINYTEXT:
	case TYPE_TEXT:
	case TYPE_MEDIUMTEXT:
	case TYPE_LONGTEXT:
		return cell_put_text(column, stored, text, err);
	case TYPE_BINARY:
		put_bytes(text, stored, type->length);
		break;
	case TYPE_VARBINARY:
	case TYPE_TINYBLOB:
	case TYPE_BLOB:
	case TYPE_MEDIUMBLOB:
	case TYPE_LONGBLOB:
	case TYPE_GEOMETRY:
	case TYPE_VECTOR:
		put_bytes(text, stored, 0);
		break;
	case TYPE_ENUM:
	case TYPE_SET:
		valid = cell_put_labels(text, type, span_little_endian(stored));
		break;
	case TYPE_JSON:
		valid = put_binary_json(text, stored);
		break;
	case TYPE_UUID:
		put_uuid(text, stored);
		break;
	case TYPE_INET4:
		put_inet4(text, stored);
		break;
	case TYPE_INET6:
		put_inet6(text, stored);
		break;
	}
	return valid ? 0 : cell_fail_malformed(err);
}

static bool inflate_stored(uint64_t header, struct span stored, struct instar_buffer *plain)
{
	struct span length_bytes;

	if ((header & METHOD_BITS) != METHOD_ZLIB || !span_split(&stored, header & LENGTH_SIZE_BITS, &length_bytes))
		return false;
	uint64_t length = span_big_endian(length_bytes);

	if (!span_may_inflate_to(stored, length))
		return false;
	z_stream stream = {
		.next_in = stored.at,
		.avail_in = (uInt)span_length(stored),
		.next_out = (Bytef *)instar_buffer_reserve(plain, length),
		.avail_out = (uInt)length,
	};

	if (inflateInit2(&stream, header & NO_ZLIB_WRAPPER ? -MAX_WBITS : MAX_WBITS) != Z_OK)
		return false;
	bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && !stream.avail_out;

	inflateEnd(&stream);
	plain->length = length;
	return whole;
}

static int put_compressed(
	const struct cell_column *column, struct span stored, struct instar_buffer *text, struct instar_error *err)
{
	struct instar_buffer plain = { 0 };
	uint64_t header;
	int rc;

	if (!span_split_number(&stored, 1, &header) || !header)
		return put_stored(column, stored, text, err);
	if (inflate_stored(header, stored, &plain))
		rc = put_stored(column, span_of(plain.data, plain.length), text, err);
	else
		rc = cell_fail_malformed(err);
	instar_buffer_free(&plain);
	return rc;
}

int cell_decode(
	const struct cell_column *column, struct span *image, struct instar_buffer *text, struct instar_error *err)
{
	struct span stored;

	if (!cell_take(column->layout, column->type->decimals, image, &stored))
		return cell_fail_malformed(err);
	if (column->type->compressed)
		return put_compressed(column, stored, text, err);
	return put_stored(column, stored, text, err);
}

int cell_patch_json(const struct cell_column *column, struct span *image, const struct instar_value *before,
	struct instar_buffer *text, struct instar_error *err)
{
	struct instar_buffer document = { 0 };
	struct span update;
	int rc = 0;

	if (column->type->code != TYPE_JSON || !span_split_counted(image, UPDATE_LENGTH_SIZE, &update))
		return cell_fail_malformed(err);
	if (before->state != INSTAR_PRESENT) {
		instar_fail(err, INSTAR_HALT, "a partial update of JSON came without the document that it changes");
		return instar_hint(err, "Set binlog_row_image = FULL, or binlog_row_value_options = ''.");
	}

	/* `before` may lie in `text`, which moves as it grows. */
	instar_buffer_add(&document, before->data, before->length);
	if (patch_printed_json(&document, update))
		instar_buffer_add(text, document.data, document.length);
	else
		rc = instar_fail(
			err, INSTAR_HALT, "a partial update of JSON does not fit the document that it changes");
	instar_buffer_free(&document);
	return rc;
}
