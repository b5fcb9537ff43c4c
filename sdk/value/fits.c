/* fits.c - whether a column holds a value with nothing rounded, cut or refused
 *
 * Numbers pass between numeric kinds by value, and so do dates and times among themselves. Text fits another kind
 * only if it is already in that kind's spelling. */
#include "bytes.h"
#include "container.h"
#include "json_text.h"
#include "moment.h"
#include "number.h"

#include <instar/value.h>

static bool within_size(size_t length, const struct instar_type *column)
{
	return column->size <= 0 || length <= (size_t)column->size;
}

static bool characters_fit(struct scan text, const struct instar_type *column)
{
	size_t count = 0;

	if (within_size(scan_left(text), column))
		return true;
	for (; !scan_done(text); text.at++)
		count += ((unsigned char)*text.at & 0xc0) != 0x80;
	return within_size(count, column);
}

/* A writer may send either spelling, so both must fit. */
static bool fits_text(
	const struct instar_type *type, const struct instar_value *value, const struct instar_type *column)
{
	struct instar_buffer portable = { 0 };

	if (!characters_fit(scan_value(value), column))
		return false;
	if (!column->size || !instar_type_is_respelled(type))
		return true;
	instar_value_portable(&portable, type, value);
	bool fits = characters_fit(scan_of(portable.data, portable.length), column);
	instar_buffer_free(&portable);
	return fits;
}

static bool fits_json(const struct instar_type *type, struct scan text)
{
	struct instar_buffer compact = { 0 };

	if (type->kind == INSTAR_JSON || type->kind == INSTAR_ARRAY)
		return true;
	bool fits = type->kind != INSTAR_BITS && instar_json_compact(&compact, text);
	instar_buffer_free(&compact);
	return fits;
}

static bool fits_bool(const struct instar_type *type, struct scan text)
{
	if (type->kind == INSTAR_INT || type->kind == INSTAR_BITS)
		return scan_is(text, "0") || scan_is(text, "1");
	return scan_is(text, "t") || scan_is(text, "f");
}

static bool fits_bytes(struct scan text, const struct instar_type *column)
{
	size_t count;

	return instar_bytes_count(text, &count) && within_size(count, column);
}

static bool fits_bits(const struct instar_type *type, struct scan text, const struct instar_type *column)
{
	if ((type->kind != INSTAR_BITS && type->kind != INSTAR_TEXT) || !within_size(scan_left(text), column))
		return false;
	while (scan_sees(text, '0') || scan_sees(text, '1'))
		text.at++;
	return scan_done(text);
}

static bool fits_uuid(struct scan text)
{
	static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

	if (scan_left(text) != strlen(shape))
		return false;
	for (size_t i = 0; shape[i]; i++) {
		char c = text.at[i];
		bool is_digit = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');

		if (shape[i] == '-' ? c != '-' : !is_digit)
			return false;
	}
	return true;
}

static bool fits_array(const struct instar_type *type, struct scan text, const struct instar_type *column)
{
	struct container array;
	enum container_token token;

	if (type->kind != INSTAR_ARRAY && type->kind != INSTAR_TEXT)
		return false;
	instar_container_open(&array, type->kind == INSTAR_ARRAY ? type : column, text);
	while ((token = instar_container_next(&array)) != CONTAINER_END && token != CONTAINER_MALFORMED) {
		if (token == CONTAINER_MEMBER &&
			!instar_value_fits(instar_element_type(type), &array.member, instar_element_type(column)))
			break;
	}
	instar_container_close(&array);
	return token == CONTAINER_END;
}

bool instar_value_fits(
	const struct instar_type *type, const struct instar_value *value, const struct instar_type *column)
{
	static const struct instar_type plain_text = { .kind = INSTAR_TEXT };

	if (value->state != INSTAR_PRESENT)
		return true;
	if (type->kind == INSTAR_OTHER || (type->kind == INSTAR_JSON && column->kind != INSTAR_JSON))
		type = &plain_text;

	struct scan text = scan_value(value);
	switch (column->kind) {
	case INSTAR_TEXT:
		return fits_text(type, value, column);
	case INSTAR_BOOL:
		return fits_bool(type, text);
	case INSTAR_INT:
	case INSTAR_DECIMAL:
	case INSTAR_MONEY:
	case INSTAR_FLOAT:
		return instar_number_fits(type, text, column);
	case INSTAR_BYTES:
		return fits_bytes(text, column);
	case INSTAR_BITS:
		return fits_bits(type, text, column);
	case INSTAR_DATE:
	case INSTAR_TIME:
	case INSTAR_TIMETZ:
	case INSTAR_TIMESTAMP:
	case INSTAR_TIMESTAMPTZ:
	case INSTAR_INTERVAL:
		return instar_moment_fits(type, text, column);
	case INSTAR_UUID:
		return fits_uuid(text);
	case INSTAR_JSON:
		return fits_json(type, text);
	case INSTAR_ARRAY:
		return fits_array(type, text, column);
	case INSTAR_RECORD:
	case INSTAR_OTHER:
		break;
	}
	return true;
}
