/* literals.c - the value that a column makes of a literal: strings, labels and addresses
 *
 * Only the forms whose outcome is the same on every server and in every mode are worked out. */
#include "schema/private.h"
#include "values/identifiers.h"
#include "values/numbers.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *connection_charset(const struct edit *edit)
{
	const struct collation *collation = edit->context->connection_collation;

	return collation ? collation->charset->name : "ascii";
}

/* Whether the server's string is the one that we read. An introducer labels bytes that we see only converted. */
static bool is_faithful(const struct edit *edit, const struct expression *string)
{
	const char *charset = string->introducer ? string->introducer : connection_charset(edit);
	size_t characters;

	if (instar_same(string->introducer, "temporal") || charset_is_wide(charset))
		return false;
	/* MySQL keeps an expression as text, which it prints and reads again with a loss. */
	if (string->parenthesized && !edit_is_mariadb(edit) &&
		(!is_ascii(string->text, string->length) || strpbrk(string->text, "'\\")))
		return false;
	if (is_ascii(string->text, string->length))
		return true;
	return (!string->introducer || (charset_is_utf8(charset) && charset_is_utf8(connection_charset(edit)))) &&
		survives(string, charset, &characters);
}

static struct expression bytes_of_digits(struct instar_arena *arena, const struct expression *literal)
{
	size_t bits = literal->kind == EXPRESSION_HEX ? 4 : 1;
	size_t length = (literal->length * bits + 7) / 8;
	uint8_t *bytes = instar_arena_alloc(arena, length + 1);

	for (size_t i = 0; i < literal->length; i++) {
		char digit[] = { literal->text[literal->length - 1 - i], '\0' };

		bytes[length - 1 - i * bits / 8] |= (uint8_t)(strtoul(digit, NULL, 16) << (i * bits % 8));
	}
	return (struct expression){ .kind = EXPRESSION_STRING, .text = (const char *)bytes, .length = length };
}

/* A number becomes the text that was written only if that is how the server prints it. */
static bool is_printed_as_written(const char *number)
{
	const char *digits = number + (*number == '-');
	const char *point = digits + strspn(digits, "0123456789");

	if (point == digits || (*digits == '0' && point - digits > 1) ||
		(*number == '-' && !strpbrk(number, "123456789")))
		return false;
	return !*point || (*point == '.' && point[1] && !point[1 + strspn(point + 1, "0123456789")]);
}

/* For a TEXT or BLOB, MariaDB keeps an expression, and reads it again in the table's character set. */
static bool survives_rereading(const struct column_type *type, const struct expression *literal)
{
	if (literal->kind == EXPRESSION_HEX || literal->kind == EXPRESSION_BITS)
		return !literal->introducer;
	return type->charset ? is_ascii(literal->text, literal->length) : !literal->length;
}

/* The literal as a string for a column of this type. */
static bool string_of(const struct edit *edit, const struct column_type *type, const struct expression *literal,
	struct expression *string)
{
	const char *charset = literal->introducer ? literal->introducer : type->charset;

	*string = *literal;
	if (column_type_is_large(type) && edit_is_mariadb(edit) && !survives_rereading(type, literal))
		return false;
	if (literal->kind == EXPRESSION_NUMBER)
		return is_printed_as_written(literal->text);
	if (literal->kind != EXPRESSION_STRING) {
		*string = bytes_of_digits(edit->arena, literal);
		if (charset_is_wide(charset) || charset_is_wide(type->charset))
			return false;
		return !type->charset || charset_is_utf8(charset) || is_ascii(string->text, string->length);
	}
	/* SHOW CREATE TABLE shows '?' for what three bytes of UTF-8 cannot hold. */
	if (edit->adopting && memchr(literal->text, '?', literal->length) &&
		(!type->charset || character_size(edit, type) == 4))
		return false;
	if (!type->charset && !is_ascii(literal->text, literal->length) &&
		(edit->adopting || !charset_is_utf8(connection_charset(edit))))
		return false;
	return is_faithful(edit, literal);
}

static bool put_text(struct instar_buffer *text, const struct column_type *type, struct expression string)
{
	size_t characters;

	while (type->code == TYPE_CHAR && string.length && string.text[string.length - 1] == ' ')
		string.length--;
	instar_buffer_add(text, string.text, string.length);
	if (!survives(&string, type->charset, &characters))
		return false;
	return (column_type_is_large(type) ? 4 * characters : characters) <= column_type_capacity(type);
}

/* The place of the one label that the text is, but for the case of ASCII letters; or the count of labels. */
static size_t find_label(const struct column_type *type, const char *text, size_t length)
{
	size_t found = type->labels.count;
	size_t matches = 0;

	while (length && text[length - 1] == ' ' && !instar_same(type->charset, "binary"))
		length--;
	for (size_t i = 0; i < type->labels.count; i++) {
		if (strlen(type->labels.items[i]) == length && !strncasecmp(type->labels.items[i], text, length)) {
			found = i;
			matches++;
		}
	}
	return matches == 1 ? found : type->labels.count;
}

static bool put_labels(struct instar_buffer *text, const struct column_type *type, const struct expression *string)
{
	const char *separators = type->code == TYPE_SET ? "," : "";
	const char *comma = "";
	size_t count = type->labels.count;
	bool *chosen = instar_zalloc(count + 1);

	for (size_t at = 0; at <= string->length && (string->length || type->code == TYPE_ENUM);) {
		size_t length = strcspn(string->text + at, separators);

		chosen[find_label(type, string->text + at, length)] = true;
		at += length + 1;
	}
	for (size_t i = 0; i < count; i++) {
		if (!chosen[i])
			continue;
		instar_buffer_printf(text, "%s%s", comma, type->labels.items[i]);
		comma = ",";
	}
	bool all_found = !chosen[count];
	free(chosen);
	return all_found;
}

static bool put_uuid_literal(struct instar_buffer *text, const struct expression *string)
{
	static const char shape[] = "00000000-0000-0000-0000-000000000000";

	if (string->length != strlen(shape))
		return false;
	for (size_t i = 0; i < string->length; i++) {
		unsigned char c = (unsigned char)string->text[i];

		if (shape[i] == '-' ? c != '-' : !isxdigit(c))
			return false;
		instar_buffer_char(text, (char)tolower(c));
	}
	return true;
}

static bool put_address(struct instar_buffer *text, const struct column_type *type, const struct expression *string)
{
	uint8_t bytes[INET6_SIZE];

	if (inet_pton(type->code == TYPE_INET4 ? AF_INET : AF_INET6, string->text, bytes) != 1)
		return false;
	if (type->code == TYPE_INET4)
		put_inet4(text, (struct span){ bytes, bytes + INET4_SIZE });
	else
		put_inet6(text, (struct span){ bytes, bytes + INET6_SIZE });
	return true;
}

static bool put_string_literal(const struct edit *edit, struct instar_buffer *text, const struct column_type *type,
	const struct expression *literal)
{
	struct expression string;

	if (!string_of(edit, type, literal, &string))
		return false;
	if (column_type_is_text(type))
		return put_text(text, type, string);
	if (column_type_is_bytes(type)) {
		put_bytes(text, span_of(string.text, string.length), type->code == TYPE_BINARY ? type->length : 0);
		return string.length <= column_type_capacity(type);
	}
	if (literal->kind != EXPRESSION_STRING || strlen(string.text) != string.length)
		return false;
	switch (type->code) {
	case TYPE_ENUM:
	case TYPE_SET:
		return put_labels(text, type, &string);
	case TYPE_UUID:
		return put_uuid_literal(text, &string);
	case TYPE_INET4:
	case TYPE_INET6:
		return put_address(text, type, &string);
	default:
		return false;
	}
}

const char *literal_value(const struct edit *edit, const struct column_type *type, const struct expression *literal)
{
	struct instar_buffer text = { 0 };
	bool is_certain;

	if (literal->kind < EXPRESSION_NUMBER || literal->kind > EXPRESSION_BITS)
		return NULL;
	if (type->code <= TYPE_BIT || type->code == TYPE_YEAR)
		is_certain = put_number_literal(edit, &text, type, literal);
	else if (type->code <= TYPE_TIMESTAMP)
		is_certain = put_time_literal(edit, &text, type, literal);
	else
		is_certain = put_string_literal(edit, &text, type, literal);
	const char *value = is_certain ? instar_arena_bytes(edit->arena, text.data, text.length) : NULL;
	instar_buffer_free(&text);
	return value;
}

/* What old rows get in a new NOT NULL column that has no default. */
const char *implicit_value(const struct edit *edit, const struct column_type *type)
{
	static const struct expression zero = { .kind = EXPRESSION_NUMBER, .text = "0", .length = 1 };
	static const struct expression empty = { .kind = EXPRESSION_HEX, .text = "" };

	switch (type->code) {
	case TYPE_ENUM:
		return type->labels.items[0];
	case TYPE_UUID:
		return "00000000-0000-0000-0000-000000000000";
	case TYPE_INET4:
		return "0.0.0.0";
	case TYPE_INET6:
		return "::";
	default:
		if (column_type_has_charset(type))
			return "";
		return literal_value(edit, type, column_type_is_bytes(type) ? &empty : &zero);
	}
}
