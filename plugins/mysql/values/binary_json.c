/* binary_json.c - print MySQL's stored JSON as the server does
 *
 * A value is a type and its content. An object or array holds its count, its size, an entry for each key and one for
 * each value; entries point to what follows them, by offsets from the count. */
#include "values/binary_json.h"

#include "values/floats.h"
#include "values/numbers.h"
#include "values/times.h"
#include "values/unicode.h"
#include "values/wire.h"

#include <instar/value.h>

#include <string.h>

enum stored_type {
	STORED_SMALL_OBJECT,
	STORED_LARGE_OBJECT,
	STORED_SMALL_ARRAY,
	STORED_LARGE_ARRAY,
	STORED_LITERAL,
	STORED_INT16,
	STORED_UINT16,
	STORED_INT32,
	STORED_UINT32,
	STORED_INT64,
	STORED_UINT64,
	STORED_DOUBLE,
	STORED_STRING,
	STORED_OPAQUE = 15,
};

enum {
	DEEPEST = 128, /* the server allows 100 */
	KEY_LENGTH_SIZE = 2,
	LONGEST_LENGTH_BITS = 35,
	BASE64_LINE_BYTES = 57,
};

struct printer {
	struct instar_buffer *text;
	size_t depth;
	size_t unvisited; /* bytes: entries that shared their content could make a small document endless */
};

struct container {
	struct span whole;
	struct span keys;
	struct span values;
	size_t offset_size;
	uint64_t count;
};

static bool put_value(struct printer *printer, uint64_t type, struct span content);

static bool visit(struct printer *printer, struct span bytes)
{
	if (span_length(bytes) > printer->unvisited)
		return false;
	printer->unvisited -= span_length(bytes);
	return true;
}

/* 0 for a type whose size varies. */
static size_t fixed_size(uint64_t type)
{
	static const uint8_t sizes[] = {
		[STORED_LITERAL] = 1,
		[STORED_INT16] = 2,
		[STORED_UINT16] = 2,
		[STORED_INT32] = 4,
		[STORED_UINT32] = 4,
		[STORED_INT64] = 8,
		[STORED_UINT64] = 8,
		[STORED_DOUBLE] = 8,
	};

	return type < INSTAR_COUNT(sizes) ? sizes[type] : 0;
}

/* The length has seven bits in each byte, lowest first, and the eighth says that more follow. */
static bool take_string(struct printer *printer, struct span content, struct span *string)
{
	uint64_t length = 0;
	uint64_t byte;

	for (int shift = 0; shift < LONGEST_LENGTH_BITS && span_split_number(&content, 1, &byte); shift += 7) {
		length |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return span_split(&content, length, string) && visit(printer, *string);
	}
	return false;
}

static bool put_string(struct instar_buffer *text, struct span string)
{
	instar_json_string(text, (const char *)string.at, span_length(string));
	return unicode_valid_length(string) == span_length(string);
}

static void put_base64(struct instar_buffer *text, struct span bytes)
{
	static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t i = 0; i < span_length(bytes); i += 3) {
		size_t count = span_length(bytes) - i < 3 ? span_length(bytes) - i : 3;
		uint64_t group = span_big_endian((struct span){ bytes.at + i, bytes.at + i + count })
			<< 8 * (3 - count);

		if (i && i % BASE64_LINE_BYTES == 0)
			instar_buffer_put(text, "\\n");
		for (size_t digit = 0; digit < 4; digit++)
			instar_buffer_char(
				text, (char)(digit <= count ? alphabet[group >> (18 - 6 * digit) & 63] : '='));
	}
}

static bool put_packed_time(struct instar_buffer *text, uint64_t type, struct span bytes)
{
	uint64_t packed;

	if (!span_split_number(&bytes, sizeof(packed), &packed))
		return false;
	struct time_parts parts = type == WIRE_TIME ? packed_time(packed) : packed_datetime(packed);

	if (type == WIRE_TIME)
		return put_time(text, &parts);
	return type == WIRE_DATE ? put_date(text, &parts) : put_datetime(text, &parts);
}

/* A value of an SQL type that JSON lacks. */
static bool put_opaque(struct printer *printer, struct span content)
{
	struct instar_buffer *text = printer->text;
	struct span bytes;
	uint64_t type;
	uint64_t precision;
	uint64_t scale;
	bool valid = true;

	if (!span_split_number(&content, 1, &type) || !take_string(printer, content, &bytes))
		return false;
	if (type == WIRE_DECIMAL)
		return span_split_number(&bytes, 1, &precision) && span_split_number(&bytes, 1, &scale) &&
			put_decimal(text, bytes, precision, scale);
	if (type == WIRE_VAR_STRING)
		return put_string(text, bytes);
	instar_buffer_char(text, '"');
	if (type == WIRE_DATE || type == WIRE_TIME || type == WIRE_DATETIME || type == WIRE_TIMESTAMP) {
		valid = put_packed_time(text, type, bytes);
	} else {
		instar_buffer_put(text, "base64:type");
		put_unsigned(text, type);
		instar_buffer_char(text, ':');
		put_base64(text, bytes);
	}
	instar_buffer_char(text, '"');
	return valid;
}

static bool follow_offset(const struct container *container, struct span offset, struct span *content)
{
	struct span before;

	*content = container->whole;
	return span_split(content, span_little_endian(offset), &before);
}

static bool put_next_key(struct printer *printer, struct container *object)
{
	struct span offset;
	struct span content;
	struct span key;
	uint64_t length;

	if (!span_split(&object->keys, object->offset_size, &offset) ||
		!span_split_number(&object->keys, KEY_LENGTH_SIZE, &length) ||
		!follow_offset(object, offset, &content) || !span_split(&content, length, &key) ||
		!visit(printer, key) || !put_string(printer->text, key))
		return false;
	instar_buffer_put(printer->text, ": ");
	return true;
}

static bool put_next_value(struct printer *printer, struct container *container)
{
	struct span offset;
	struct span content;
	uint64_t type;

	if (!span_split_number(&container->values, 1, &type) ||
		!span_split(&container->values, container->offset_size, &offset))
		return false;

	/* What fits in the place of an offset is stored there. */
	if (fixed_size(type) && fixed_size(type) <= container->offset_size)
		return put_value(printer, type, offset);
	return follow_offset(container, offset, &content) && put_value(printer, type, content);
}

static bool open_container(struct container *container, struct span content, bool is_object)
{
	struct span header = content;
	uint64_t size;

	if (!span_split_number(&header, container->offset_size, &container->count) ||
		!span_split_number(&header, container->offset_size, &size) ||
		!span_split(&content, size, &container->whole))
		return false;
	uint64_t key_count = is_object ? container->count : 0;

	return span_split(&header, key_count * (container->offset_size + KEY_LENGTH_SIZE), &container->keys) &&
		span_split(&header, container->count * (1 + container->offset_size), &container->values) &&
		header.at <= container->whole.end;
}

static bool put_container(struct printer *printer, uint64_t type, struct span content)
{
	bool is_object = type == STORED_SMALL_OBJECT || type == STORED_LARGE_OBJECT;
	struct container container = { .offset_size =
					       type == STORED_SMALL_OBJECT || type == STORED_SMALL_ARRAY ? 2 : 4 };

	if (++printer->depth > DEEPEST || !open_container(&container, content, is_object) ||
		!visit(printer, container.values))
		return false;
	instar_buffer_char(printer->text, is_object ? '{' : '[');
	for (uint64_t i = 0; i < container.count; i++) {
		if (i)
			instar_buffer_put(printer->text, ", ");
		if ((is_object && !put_next_key(printer, &container)) || !put_next_value(printer, &container))
			return false;
	}
	instar_buffer_char(printer->text, is_object ? '}' : ']');
	printer->depth--;
	return true;
}

static bool put_fixed(struct instar_buffer *text, uint64_t type, struct span bytes)
{
	static const char *const literals[] = { "null", "true", "false" };
	uint64_t bits = span_little_endian(bytes);
	double number;

	switch (type) {
	case STORED_LITERAL:
		if (bits >= INSTAR_COUNT(literals))
			return false;
		instar_buffer_put(text, literals[bits]);
		return true;
	case STORED_DOUBLE:
		memcpy(&number, &bits, sizeof(number));
		return put_json_double(text, number);
	default:
		put_integer(text, bytes, type == STORED_UINT16 || type == STORED_UINT32 || type == STORED_UINT64);
		return true;
	}
}

static bool put_value(struct printer *printer, uint64_t type, struct span content)
{
	struct span bytes;

	if (type <= STORED_LARGE_ARRAY)
		return put_container(printer, type, content);
	if (fixed_size(type))
		return span_split(&content, fixed_size(type), &bytes) && put_fixed(printer->text, type, bytes);
	if (type == STORED_OPAQUE)
		return put_opaque(printer, content);
	return type == STORED_STRING && take_string(printer, content, &bytes) && put_string(printer->text, bytes);
}

bool put_binary_json(struct instar_buffer *text, struct span document)
{
	struct printer printer = { .text = text, .unvisited = span_length(document) };
	uint64_t type;

	if (span_split_number(&document, 1, &type))
		return put_value(&printer, type, document);

	/* A NOT NULL column that was given no value is empty. */
	instar_buffer_put(text, "null");
	return true;
}
