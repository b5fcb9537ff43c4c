/* container.c - read the members of {1,NULL,"a \"b\""} and (1,,"a ""b""") one at a time */
#include "container.h"

const struct instar_type *instar_element_type(const struct instar_type *type)
{
	static const struct instar_type text = { .kind = INSTAR_TEXT };

	return type->kind == INSTAR_ARRAY && type->member_count ? &type->members[0].type : &text;
}

static bool skip_bound(struct scan *scan)
{
	scan_char(scan, '-');
	return scan_digits(scan) > 0;
}

static struct scan after_bounds(struct scan text)
{
	struct scan rest = text;

	if (!scan_sees(text, '['))
		return text;
	while (scan_char(&rest, '[')) {
		if (!skip_bound(&rest) || !scan_char(&rest, ':') || !skip_bound(&rest) || !scan_char(&rest, ']'))
			return text;
	}
	return scan_char(&rest, '=') ? rest : text;
}

void instar_container_open(struct container *container, const struct instar_type *type, struct scan text)
{
	bool is_record = type->kind == INSTAR_RECORD;

	*container = (struct container){
		.rest = is_record ? text : after_bounds(text),
		.is_record = is_record,
		.delimiter = (char)(!is_record && type->delimiter ? type->delimiter : ','),
		.last = CONTAINER_END,
	};
}

void instar_container_close(struct container *container)
{
	instar_buffer_free(&container->unescaped);
}

static char opener(const struct container *container)
{
	return container->is_record ? '(' : '{';
}

static char closer(const struct container *container)
{
	return container->is_record ? ')' : '}';
}

static void set_member(struct container *container, const char *text, size_t length)
{
	container->member = (struct instar_value){ text, (uint32_t)length, INSTAR_PRESENT };
}

/* Whether the next character only says that the one after it is literal. */
static bool sees_escape(const struct container *container, struct scan scan)
{
	if (scan_left(scan) < 2)
		return false;
	return scan.at[0] == '\\' || (container->is_record && scan.at[0] == '"' && scan.at[1] == '"');
}

static void unescape_member(struct container *container)
{
	struct scan escaped = scan_value(&container->member);
	char *text = instar_buffer_reserve(&container->unescaped, scan_left(escaped));
	size_t length = 0;

	while (!scan_done(escaped)) {
		escaped.at += sees_escape(container, escaped);
		text[length++] = *escaped.at++;
	}
	set_member(container, text, length);
}

static bool read_quoted(struct container *container)
{
	struct scan *rest = &container->rest;
	const char *start = rest->at;
	bool has_escapes = false;

	for (; !scan_done(*rest); rest->at++) {
		if (sees_escape(container, *rest)) {
			has_escapes = true;
			rest->at++;
		} else if (*rest->at == '"') {
			break;
		}
	}
	set_member(container, start, (size_t)(rest->at - start));
	if (has_escapes)
		unescape_member(container);
	return scan_char(rest, '"');
}

static bool read_bare(struct container *container)
{
	struct scan *rest = &container->rest;
	const char *start = rest->at;

	for (; !scan_done(*rest) && *rest->at != container->delimiter && *rest->at != closer(container); rest->at++) {
		if (*rest->at == '"' || *rest->at == '\\' || *rest->at == opener(container))
			return false;
	}
	set_member(container, start, (size_t)(rest->at - start));
	if (scan_is(scan_value(&container->member), container->is_record ? "" : "NULL"))
		container->member = instar_value_of(NULL);
	return container->is_record || rest->at > start;
}

static enum container_token read_token(struct container *container)
{
	struct scan *rest = &container->rest;
	bool at_start = container->last == CONTAINER_END;
	bool at_first = container->last == CONTAINER_OPEN;

	if (!at_start && !container->depth)
		return scan_done(*rest) ? CONTAINER_END : CONTAINER_MALFORMED;
	/* A record's () holds one NULL, where an array's {} holds nothing. */
	if (!at_start && !(at_first && container->is_record) && scan_char(rest, closer(container))) {
		container->depth--;
		return CONTAINER_CLOSE;
	}
	container->follows_sibling = !at_start && !at_first;
	if (container->follows_sibling && !scan_char(rest, container->delimiter))
		return CONTAINER_MALFORMED;
	if ((at_start || !container->is_record) && scan_char(rest, opener(container))) {
		container->depth++;
		return CONTAINER_OPEN;
	}
	if (at_start)
		return CONTAINER_MALFORMED;

	bool read = scan_char(rest, '"') ? read_quoted(container) : read_bare(container);
	return read ? CONTAINER_MEMBER : CONTAINER_MALFORMED;
}

enum container_token instar_container_next(struct container *container)
{
	container->last = read_token(container);
	return container->last;
}
