/* respell.c - a value as JSON, or as text that any engine can take
 *
 * Each put_KIND() returns false for text that is not in its kind's spelling. What it has appended is then taken back,
 * and the text goes out as a string. */
#include "bytes.h"
#include "container.h"
#include "json_text.h"
#include "moment.h"
#include "number.h"

#include <instar/value.h>

static void put_json(
	struct instar_buffer *out, const struct instar_type *type, const struct instar_value *value, bool nested);

static bool put_bool(struct instar_buffer *out, struct scan text)
{
	instar_buffer_put(out, scan_is(text, "t") ? "true" : "false");
	return scan_is(text, "t") || scan_is(text, "f");
}

static bool put_number(struct instar_buffer *out, struct scan text)
{
	instar_buffer_add(out, text.at, scan_left(text));
	return instar_number_skip(&text) && scan_done(text);
}

static bool put_money(struct instar_buffer *out, struct scan text)
{
	char room[MONEY_SIZE];

	return instar_money_decimal(text, room, &text) && put_number(out, text);
}

static bool put_bytes(struct instar_buffer *out, struct scan text)
{
	instar_buffer_char(out, '"');
	bool spelled = instar_bytes_base64(out, text);
	instar_buffer_char(out, '"');
	return spelled;
}

static bool put_moment(struct instar_buffer *out, enum instar_kind kind, struct scan text)
{
	instar_buffer_char(out, '"');
	bool spelled = instar_moment_iso(out, kind, text);
	instar_buffer_char(out, '"');
	return spelled;
}

static bool put_array(struct instar_buffer *out, const struct instar_type *type, struct scan text)
{
	struct container array;
	enum container_token token;

	instar_container_open(&array, type, text);
	while ((token = instar_container_next(&array)) != CONTAINER_END && token != CONTAINER_MALFORMED) {
		if (token != CONTAINER_CLOSE && array.follows_sibling)
			instar_buffer_char(out, ',');
		if (token == CONTAINER_MEMBER)
			put_json(out, instar_element_type(type), &array.member, true);
		else
			instar_buffer_char(out, token == CONTAINER_OPEN ? '[' : ']');
	}
	instar_container_close(&array);
	return token == CONTAINER_END;
}

static bool put_fields(struct instar_buffer *out, const struct instar_type *type, struct container *record)
{
	for (size_t i = 0; i < type->member_count; i++) {
		const struct instar_member *field = &type->members[i];

		if (!field->name || instar_container_next(record) != CONTAINER_MEMBER)
			return false;
		if (i)
			instar_buffer_char(out, ',');
		instar_json_string(out, field->name, strlen(field->name));
		instar_buffer_char(out, ':');
		put_json(out, &field->type, &record->member, true);
	}
	return true;
}

static bool put_record(struct instar_buffer *out, const struct instar_type *type, struct scan text)
{
	struct container record;

	if (!type->member_count) {
		instar_buffer_put(out, "{}");
		return scan_is(text, "()");
	}
	instar_container_open(&record, type, text);
	instar_buffer_char(out, '{');
	bool spelled = instar_container_next(&record) == CONTAINER_OPEN && put_fields(out, type, &record) &&
		instar_container_next(&record) == CONTAINER_CLOSE && instar_container_next(&record) == CONTAINER_END;
	instar_buffer_char(out, '}');
	instar_container_close(&record);
	return spelled;
}

/* Within an array, bytes and records are as PostgreSQL's to_json() has them. */
static bool put_typed(struct instar_buffer *out, const struct instar_type *type, struct scan text, bool nested)
{
	switch (type->kind) {
	case INSTAR_BOOL:
		return put_bool(out, text);
	case INSTAR_INT:
	case INSTAR_DECIMAL:
	case INSTAR_FLOAT:
		return put_number(out, text);
	case INSTAR_MONEY:
		return put_money(out, text);
	case INSTAR_BYTES:
		return !nested && put_bytes(out, text);
	case INSTAR_DATE:
	case INSTAR_TIMETZ:
	case INSTAR_TIMESTAMP:
	case INSTAR_TIMESTAMPTZ:
		return put_moment(out, type->kind, text);
	case INSTAR_JSON:
		return instar_json_compact(out, text);
	case INSTAR_ARRAY:
		return put_array(out, type, text);
	case INSTAR_RECORD:
		return nested && put_record(out, type, text);
	default:
		return false;
	}
}

static void put_json(
	struct instar_buffer *out, const struct instar_type *type, const struct instar_value *value, bool nested)
{
	size_t start = out->length;

	if (value->state != INSTAR_PRESENT) {
		instar_buffer_put(out, "null");
	} else if (!put_typed(out, type, scan_value(value), nested)) {
		out->length = start;
		instar_json_string(out, value->data, value->length);
	}
}

void instar_value_json(struct instar_buffer *out, const struct instar_type *type, const struct instar_value *value)
{
	put_json(out, type, value, false);
}

bool instar_type_is_respelled(const struct instar_type *type)
{
	return instar_kind_has_date(type->kind) || type->kind == INSTAR_TIMETZ || type->kind == INSTAR_MONEY ||
		type->kind == INSTAR_ARRAY;
}

void instar_value_portable(struct instar_buffer *out, const struct instar_type *type, const struct instar_value *value)
{
	struct scan text = scan_value(value);
	bool respelled = false;

	if (type->kind == INSTAR_ARRAY) {
		instar_value_json(out, type, value);
		return;
	}
	if (type->kind == INSTAR_MONEY)
		respelled = put_money(out, text);
	else if (instar_type_is_respelled(type))
		respelled = instar_moment_iso(out, type->kind, text);
	if (!respelled)
		instar_buffer_add(out, text.at, scan_left(text));
}
