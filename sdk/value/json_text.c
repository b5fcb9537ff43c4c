/* json_text.c - write JSON strings, and copy JSON documents onto one line
 *
 * A parser that builds a tree would round numbers and merge repeated keys, so tokens are checked and copied. */
#include "json_text.h"

#include "number.h"

#include <instar/value.h>

#include <ctype.h>
#include <utf8proc.h>

enum {
	DEEPEST_NESTING = 32 * 1024
};

/* Sixteen bytes at a time. As signed numbers, those beyond ASCII are below the space too. */
static const char *skip_plain_ascii(const char *at, const char *end)
{
	signed char bytes __attribute__((vector_size(16)));
	uint64_t halves[2];

	for (; (size_t)(end - at) >= sizeof(bytes); at += sizeof(bytes)) {
		memcpy(&bytes, at, sizeof(bytes));
		bytes = (bytes < ' ') | (bytes == '"') | (bytes == '\\');
		memcpy(halves, &bytes, sizeof(halves));
		if (halves[0] | halves[1])
			break;
	}
	return at;
}

/* Moves past the characters that stand for themselves in a string. */
static void skip_literal(struct scan *scan)
{
	const char *at = skip_plain_ascii(scan->at, scan->end);

	while (at < scan->end) {
		unsigned char byte = (unsigned char)*at;
		utf8proc_int32_t character;

		if (byte < ' ' || byte == '"' || byte == '\\')
			break;
		if (byte < 0x80) {
			at++;
			continue;
		}

		utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)at, scan->end - at, &character);
		if (size <= 0)
			break;
		at += size;
	}
	scan->at = at;
}

static void put_escape(struct instar_buffer *out, unsigned char byte)
{
	static const char *const short_forms[] = {
		['\b'] = "\\b",
		['\t'] = "\\t",
		['\n'] = "\\n",
		['\f'] = "\\f",
		['\r'] = "\\r",
		['"'] = "\\\"",
		['\\'] = "\\\\",
	};

	if (byte < INSTAR_COUNT(short_forms) && short_forms[byte])
		instar_buffer_put(out, short_forms[byte]);
	else if (byte < ' ')
		instar_buffer_printf(out, "\\u%04x", byte);
	else
		instar_buffer_put(out, "\\ufffd"); /* JSON has no spelling for a byte that is not UTF-8 */
}

void instar_json_string(struct instar_buffer *out, const char *text, size_t length)
{
	struct scan rest = scan_of(text, length);

	instar_buffer_char(out, '"');
	while (!scan_done(rest)) {
		const char *run = rest.at;

		skip_literal(&rest);
		instar_buffer_add(out, run, (size_t)(rest.at - run));
		if (!scan_done(rest))
			put_escape(out, (unsigned char)*rest.at++);
	}
	instar_buffer_char(out, '"');
}

static bool skip_escape(struct scan *scan)
{
	if (!scan_char(scan, '\\') || scan_done(*scan))
		return false;

	char letter = *scan->at++;
	if (letter != 'u')
		return letter && strchr("\"\\/bfnrt", letter);
	for (int i = 0; i < 4; i++) {
		if (scan_done(*scan) || !isxdigit((unsigned char)*scan->at++))
			return false;
	}
	return true;
}

static bool skip_string(struct scan *scan)
{
	if (!scan_char(scan, '"'))
		return false;
	do {
		skip_literal(scan);
		if (scan_char(scan, '"'))
			return true;
	} while (skip_escape(scan));
	return false;
}

static bool skip_scalar(struct scan *scan)
{
	if (scan_sees(*scan, '"'))
		return skip_string(scan);
	if (scan_word(scan, "null") || scan_word(scan, "true") || scan_word(scan, "false"))
		return true;
	return instar_number_skip(scan);
}

/* `from` always stands at a token, and `to` has room for all of it. */
struct copy {
	struct scan from;
	char *to;
};

static void skip_space(struct scan *scan)
{
	while (!scan_done(*scan) && (*scan->at == ' ' || *scan->at == '\n' || *scan->at == '\t' || *scan->at == '\r'))
		scan->at++;
}

static bool copy_mark(struct copy *copy, char mark)
{
	if (!scan_char(&copy->from, mark))
		return false;
	*copy->to++ = mark;
	skip_space(&copy->from);
	return true;
}

static bool copy_scalar(struct copy *copy)
{
	const char *start = copy->from.at;

	if (!skip_scalar(&copy->from))
		return false;
	copy->to = mempcpy(copy->to, start, (size_t)(copy->from.at - start));
	skip_space(&copy->from);
	return true;
}

static bool copy_key(struct copy *copy)
{
	return scan_sees(copy->from, '"') && copy_scalar(copy) && copy_mark(copy, ':');
}

/* A loop with its own stack, since the source's users decide how deep a document is. */
static bool copy_document(struct copy *copy)
{
	char closers[DEEPEST_NESTING];
	size_t depth = 0;

	for (;;) {
		if (depth && closers[depth - 1] == '}' && !copy_key(copy))
			return false;

		bool is_object = copy_mark(copy, '{');
		if (is_object || copy_mark(copy, '[')) {
			if (depth == DEEPEST_NESTING)
				return false;
			closers[depth++] = is_object ? '}' : ']';
			if (!scan_sees(copy->from, closers[depth - 1]))
				continue;
		} else if (!copy_scalar(copy)) {
			return false;
		}
		while (depth && copy_mark(copy, closers[depth - 1]))
			depth--;
		if (!depth)
			return scan_done(copy->from);
		if (!copy_mark(copy, ','))
			return false;
	}
}

bool instar_json_compact(struct instar_buffer *out, struct scan document)
{
	struct copy copy = { document, instar_buffer_reserve(out, scan_left(document)) };

	skip_space(&copy.from);
	if (!copy_document(&copy))
		return false;
	out->length = (size_t)(copy.to - out->data);
	return true;
}
