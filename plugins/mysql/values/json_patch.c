/* json_patch.c - apply MySQL's partial updates to JSON as it prints it
 *
 * An update is a list of operations, each with a path and perhaps a stored value. The text is edited in place, so what
 * an operation does not touch keeps its spelling. */
#include "values/binary_json.h"

#include <jansson.h>

#include <ctype.h>
#include <string.h>

#define SEPARATOR ", "

enum operation {
	OPERATION_REPLACE,
	OPERATION_INSERT,
	OPERATION_REMOVE,
};

/* One step of a path. Paths and documents escape a key alike. */
struct leg {
	bool is_key;
	struct span key; /* without its quotes */
	uint64_t index;
	bool from_end;
};

/* Of an object or array. */
struct member {
	struct span whole;
	struct span key;
	struct span value;
};

static bool take_word(struct span *text, const char *word)
{
	size_t length = strlen(word);

	if (span_length(*text) < length || memcmp(text->at, word, length))
		return false;
	text->at += length;
	return true;
}

static bool take_quoted(struct span *text, struct span *content)
{
	if (!take_word(text, "\""))
		return false;
	content->at = text->at;
	while (text->at < text->end && *text->at != '"')
		text->at += *text->at == '\\' && span_length(*text) > 1 ? 2 : 1;
	content->end = text->at;
	return take_word(text, "\"");
}

static void take_index(struct span *path, struct leg *leg)
{
	leg->from_end = take_word(path, "last");
	if (leg->from_end)
		take_word(path, "-");
	while (path->at < path->end && isdigit(*path->at) && leg->index <= UINT32_MAX)
		leg->index = leg->index * 10 + (uint64_t)(*path->at++ - '0');
}

static bool take_leg(struct span *path, struct leg *leg)
{
	*leg = (struct leg){ .is_key = take_word(path, ".") };
	if (!leg->is_key) {
		if (!take_word(path, "["))
			return false;
		take_index(path, leg);
		return take_word(path, "]");
	}
	if (path->at < path->end && *path->at == '"')
		return take_quoted(path, &leg->key);
	leg->key.at = path->at;
	while (path->at < path->end && *path->at != '.' && *path->at != '[')
		path->at++;
	leg->key.end = path->at;
	return span_length(leg->key) > 0;
}

static bool take_value(struct span *members, struct span *value)
{
	struct span string;
	size_t depth = 0;

	value->at = members->at;
	while (members->at < members->end && (depth || *members->at != ',')) {
		if (take_quoted(members, &string) || members->at == members->end)
			continue;
		if (*members->at == '{' || *members->at == '[')
			depth++;
		else if (*members->at == '}' || *members->at == ']')
			depth--;
		members->at++;
	}
	value->end = members->at;
	return span_length(*value) > 0;
}

/* False after the last. */
static bool take_member(struct span *members, bool has_key, struct member *member)
{
	member->whole.at = members->at;
	if (has_key && !(take_quoted(members, &member->key) && take_word(members, ": ")))
		return false;
	if (!take_value(members, &member->value))
		return false;
	member->whole.end = members->at;
	take_word(members, SEPARATOR);
	return true;
}

/* What lies between the brackets. False if the value is not what the leg steps into. */
static bool members_of(struct span value, const struct leg *leg, struct span *members)
{
	if (span_length(value) < 2 || *value.at != (leg->is_key ? '{' : '['))
		return false;
	*members = (struct span){ value.at + 1, value.end - 1 };
	return true;
}

static uint64_t count_elements(struct span elements)
{
	struct member element;
	uint64_t count = 0;

	while (take_member(&elements, false, &element))
		count++;
	return count;
}

static bool find_member(struct span members, const struct leg *leg, struct member *member)
{
	uint64_t index = leg->from_end ? count_elements(members) - 1 - leg->index : leg->index;

	for (uint64_t i = 0; take_member(&members, leg->is_key, member); i++)
		if (leg->is_key ? span_equal(member->key, leg->key) : i == index)
			return true;
	return false;
}

static void put_quoted(struct instar_buffer *text, struct span key)
{
	instar_buffer_char(text, '"');
	instar_buffer_add(text, key.at, span_length(key));
	instar_buffer_char(text, '"');
}

static json_t *unescape(struct span key)
{
	struct instar_buffer quoted = { 0 };

	put_quoted(&quoted, key);
	json_t *string = json_loadb(quoted.data, quoted.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);

	instar_buffer_free(&quoted);
	return string;
}

/* The server orders keys by their length, then by their bytes. */
static bool sorts_before(struct span key, struct span other_key)
{
	json_t *string = unescape(key);
	json_t *other = unescape(other_key);
	size_t length = json_string_length(string);
	bool before = length < json_string_length(other);

	if (length && length == json_string_length(other))
		before = memcmp(json_string_value(string), json_string_value(other), length) < 0;
	json_decref(string);
	json_decref(other);
	return before;
}

/* The member before which a new one goes. False if it goes last. */
static bool find_successor(struct span members, const struct leg *leg, struct member *member)
{
	if (!leg->is_key)
		return find_member(members, leg, member) || (leg->from_end && take_member(&members, false, member));
	while (take_member(&members, true, member))
		if (sorts_before(leg->key, member->key))
			return true;
	return false;
}

/* A part of the document, and what takes its place. */
struct edit {
	struct span old;
	struct instar_buffer fresh;
};

static bool plan_insert(struct edit *edit, struct span members, const struct leg *leg, struct span value)
{
	struct member member;

	if (leg->is_key && find_member(members, leg, &member))
		return false;
	bool is_last = !find_successor(members, leg, &member);

	edit->old.at = is_last ? members.end : member.whole.at;
	edit->old.end = edit->old.at;
	if (is_last && span_length(members))
		instar_buffer_put(&edit->fresh, SEPARATOR);
	if (leg->is_key) {
		put_quoted(&edit->fresh, leg->key);
		instar_buffer_put(&edit->fresh, ": ");
	}
	if (!put_binary_json(&edit->fresh, value))
		return false;
	if (!is_last)
		instar_buffer_put(&edit->fresh, SEPARATOR);
	return true;
}

static void plan_removal(struct edit *edit, struct span members, const struct member *member)
{
	struct span rest = { member->whole.end, members.end };

	edit->old = member->whole;
	if (take_word(&rest, SEPARATOR))
		edit->old.end = rest.at;
	else if ((size_t)(edit->old.at - members.at) > strlen(SEPARATOR))
		edit->old.at -= strlen(SEPARATOR);
}

static bool plan_edit(struct edit *edit, struct span document, uint64_t operation, struct span path, struct span value)
{
	struct member member = { .value = document };
	struct span members;
	struct leg leg;

	if (!take_word(&path, "$"))
		return false;
	do {
		if (!take_leg(&path, &leg) || !members_of(member.value, &leg, &members))
			return false;
		if (operation == OPERATION_INSERT && !span_length(path))
			return plan_insert(edit, members, &leg, value);
		if (!find_member(members, &leg, &member))
			return false;
	} while (span_length(path));
	if (operation == OPERATION_REMOVE) {
		plan_removal(edit, members, &member);
		return true;
	}
	edit->old = member.value;
	return put_binary_json(&edit->fresh, value);
}

static void apply_edit(struct instar_buffer *text, struct edit *edit)
{
	const uint8_t *end = span_of(text->data, text->length).end;

	instar_buffer_add(&edit->fresh, edit->old.end, (size_t)(end - edit->old.end));
	text->length -= (size_t)(end - edit->old.at);
	instar_buffer_add(text, edit->fresh.data, edit->fresh.length);
	edit->fresh.length = 0;
}

static bool take_counted(struct span *update, struct span *content)
{
	uint64_t length;

	return span_split_packed(update, &length) && span_split(update, length, content);
}

bool patch_printed_json(struct instar_buffer *text, struct span update)
{
	struct edit edit = { 0 };
	uint64_t operation;
	bool valid = true;

	while (valid && span_split_number(&update, 1, &operation)) {
		struct span path;
		struct span value = { 0 };

		valid = operation <= OPERATION_REMOVE && take_counted(&update, &path) &&
			(operation == OPERATION_REMOVE || take_counted(&update, &value)) &&
			plan_edit(&edit, span_of(text->data, text->length), operation, path, value);
		if (valid)
			apply_edit(text, &edit);
	}
	instar_buffer_free(&edit.fresh);
	return valid;
}
