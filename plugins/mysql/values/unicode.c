/* unicode.c - the servers' encodings of Unicode, as UTF-8 */
#include "values/unicode.h"

#include <utf8proc.h>

#include <string.h>

enum {
	LONGEST_UTF8 = 4,
	HIGH_SURROGATES = 0xd800,
	LOW_SURROGATES = 0xdc00,
	SURROGATE_BITS = 10,
	FIRST_SUPPLEMENTARY = 0x10000,
};

static bool starts_with_ascii_word(struct span bytes)
{
	uint64_t word;

	if (span_length(bytes) < sizeof(word))
		return false;
	memcpy(&word, bytes.at, sizeof(word));
	return !(word & UINT64_C(0x8080808080808080));
}

size_t unicode_valid_length(struct span utf8)
{
	struct span rest = utf8;

	while (rest.at < rest.end) {
		utf8proc_ssize_t width = 1;
		int32_t code;

		if (starts_with_ascii_word(rest))
			width = sizeof(uint64_t);
		else if (*rest.at >= 0x80)
			width = utf8proc_iterate(rest.at, rest.end - rest.at, &code);
		if (width <= 0)
			break;
		rest.at += width;
	}
	return (size_t)(rest.at - utf8.at);
}

static size_t decode_utf8(struct span bytes, struct instar_buffer *text)
{
	size_t length = unicode_valid_length(bytes);

	instar_buffer_add(text, bytes.at, length);
	return length;
}

struct units {
	size_t size;
	uint64_t (*number)(struct span bytes);
	bool has_pairs;
};

static bool is_surrogate(uint64_t unit, uint64_t first)
{
	return unit >> SURROGATE_BITS == first >> SURROGATE_BITS;
}

static bool take_code(struct span *bytes, struct units units, uint64_t *code)
{
	struct span unit;

	if (!span_split(bytes, units.size, &unit))
		return false;
	*code = units.number(unit);
	if (units.has_pairs && is_surrogate(*code, HIGH_SURROGATES)) {
		if (!span_split(bytes, units.size, &unit) || !is_surrogate(units.number(unit), LOW_SURROGATES))
			return false;
		*code = FIRST_SUPPLEMENTARY + ((*code - HIGH_SURROGATES) << SURROGATE_BITS) +
			(units.number(unit) - LOW_SURROGATES);
	}
	return *code <= INT32_MAX && utf8proc_codepoint_valid((int32_t)*code);
}

static size_t decode_units(struct span bytes, struct units units, struct instar_buffer *text)
{
	struct span rest = bytes;
	size_t used = 0;
	uint64_t code;

	while (take_code(&rest, units, &code)) {
		uint8_t *out = (uint8_t *)instar_buffer_reserve(text, LONGEST_UTF8);

		text->length += (size_t)utf8proc_encode_char((int32_t)code, out);
		used = (size_t)(rest.at - bytes.at);
	}
	return used;
}

static size_t decode_ucs2(struct span bytes, struct instar_buffer *text)
{
	return decode_units(bytes, (struct units){ 2, span_big_endian, false }, text);
}

static size_t decode_utf16(struct span bytes, struct instar_buffer *text)
{
	return decode_units(bytes, (struct units){ 2, span_big_endian, true }, text);
}

static size_t decode_utf16le(struct span bytes, struct instar_buffer *text)
{
	return decode_units(bytes, (struct units){ 2, span_little_endian, true }, text);
}

static size_t decode_utf32(struct span bytes, struct instar_buffer *text)
{
	return decode_units(bytes, (struct units){ 4, span_big_endian, false }, text);
}

unicode_decoder *unicode_decoder_of(const char *charset)
{
	/* The servers convert from binary by taking the bytes as they are. */
	static const struct {
		const char *charset;
		unicode_decoder *decoder;
	} encodings[] = {
		{ "utf8mb4", decode_utf8 },
		{ "utf8mb3", decode_utf8 },
		{ "binary", decode_utf8 },
		{ "ucs2", decode_ucs2 },
		{ "utf16", decode_utf16 },
		{ "utf16le", decode_utf16le },
		{ "utf32", decode_utf32 },
	};

	for (size_t i = 0; i < INSTAR_COUNT(encodings); i++)
		if (!strcmp(encodings[i].charset, charset))
			return encodings[i].decoder;
	return NULL;
}
