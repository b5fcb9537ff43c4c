/* repertoire.c - which characters a character set is sure to hold, without asking the server */
#include "schema/private.h"

#include <utf8proc.h>

enum {
	LAST_ASCII = 0x7f,
	FIRST_LATIN1_LETTER = 0xa0, /* below it, the server's latin1 is Windows' */
	LAST_LATIN1 = 0xff,
	LAST_OF_THREE_BYTES = 0xffff,
};

static bool is_among(const char *name, const char *const *names)
{
	while (*names && !instar_same(*names, name))
		names++;
	return *names != NULL;
}

bool charset_is_wide(const char *charset)
{
	return is_among(charset, (const char *const[]){ "ucs2", "utf16", "utf16le", "utf32", NULL });
}

bool charset_is_utf8(const char *charset)
{
	return is_among(charset, (const char *const[]){ "utf8mb4", "utf8mb3", "utf8", NULL });
}

static bool surely_holds(const char *charset, int32_t character)
{
	if (character <= LAST_ASCII)
		return !instar_same(charset, "swe7");
	if (instar_same(charset, "latin1"))
		return character >= FIRST_LATIN1_LETTER && character <= LAST_LATIN1;
	if (character <= LAST_OF_THREE_BYTES)
		return charset_is_utf8(charset) || charset_is_wide(charset);
	return is_among(charset, (const char *const[]){ "utf8mb4", "utf16", "utf16le", "utf32", NULL });
}

/* Whether the text is UTF-8 with no NUL, and comes through the character set as it is. */
bool survives(const struct expression *text, const char *charset, size_t *characters)
{
	*characters = 0;
	for (size_t at = 0; at < text->length; ++*characters) {
		utf8proc_int32_t character;
		utf8proc_ssize_t size = utf8proc_iterate(
			(const utf8proc_uint8_t *)text->text + at, (utf8proc_ssize_t)(text->length - at), &character);

		if (size <= 0 || !character || !surely_holds(charset, character))
			return false;
		at += (size_t)size;
	}
	return true;
}

bool is_ascii(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if ((unsigned char)text[i] > LAST_ASCII)
			return false;
	}
	return true;
}
