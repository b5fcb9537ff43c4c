/* charsets.c - the character sets and collations of one server */
#include "values/charsets.h"

#include "values/code_table.h"
#include "values/unicode.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
	NAME_SIZE = 128,
	FIRST_MARIADB_WITH_UCA1400 = 101001,
};

struct conversion {
	unicode_decoder *decoder; /* or NULL, for the table */
	struct code_table table;
};

struct charsets {
	struct instar_arena arena;
	const struct instar_settings *settings;
	struct charset *sets;
	struct conversion *conversions; /* one for each set */
	size_t set_count;
	struct instar_map collations; /* by id */
};

/* Older servers say utf8 for utf8mb3, and all accept it. */
static const char *full_name(const char *name, char room[NAME_SIZE])
{
	static const char alias[] = "utf8";
	size_t length = sizeof(alias) - 1;

	if (strncasecmp(name, alias, length) || (name[length] && name[length] != '_'))
		return name;
	snprintf(room, NAME_SIZE, "utf8mb3%s", name + length);
	return room;
}

static const char *name_in(struct charsets *charsets, const struct server_rows *rows, size_t row, size_t column)
{
	const char *name = server_cell(rows, row, column);
	char room[NAME_SIZE];

	return instar_arena_text(&charsets->arena, full_name(name ? name : "", room));
}

static uint32_t number_in(const struct server_rows *rows, size_t row, size_t column)
{
	const char *number = server_cell(rows, row, column);

	return number ? (uint32_t)strtoul(number, NULL, 10) : 0;
}

static void add_sets(struct charsets *charsets, const struct server_rows *rows)
{
	charsets->set_count = rows->row_count;
	charsets->sets = INSTAR_NEW(&charsets->arena, struct charset, rows->row_count);
	charsets->conversions = INSTAR_NEW(&charsets->arena, struct conversion, rows->row_count);
	for (size_t i = 0; i < rows->row_count; i++) {
		charsets->sets[i] = (struct charset){
			.name = name_in(charsets, rows, i, 0),
			.default_collation = name_in(charsets, rows, i, 1),
			.longest = number_in(rows, i, 2),
		};
		charsets->conversions[i].decoder = unicode_decoder_of(charsets->sets[i].name);
	}
}

static void add_collations(struct charsets *charsets, const struct server_rows *rows)
{
	for (size_t i = 0; i < rows->row_count; i++) {
		struct collation *collation = INSTAR_NEW(&charsets->arena, struct collation, 1);

		collation->name = name_in(charsets, rows, i, 0);
		collation->id = number_in(rows, i, 1);
		collation->charset = charset_named(charsets, name_in(charsets, rows, i, 2));
		if (collation->charset)
			instar_map_put(&charsets->collations, collation->id, collation);
	}
}

/* MariaDB's COLLATIONS lists a collation that serves several character sets once, with no id. */
static const char *collations_query(struct flavor flavor)
{
	if (flavor.mariadb && flavor.version >= FIRST_MARIADB_WITH_UCA1400)
		return "SELECT FULL_COLLATION_NAME, ID, CHARACTER_SET_NAME "
		       "FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY";
	return "SELECT COLLATION_NAME, ID, CHARACTER_SET_NAME FROM information_schema.COLLATIONS";
}

int charsets_load(struct server *server, const struct instar_settings *settings, struct charsets **charsets,
	struct instar_error *err)
{
	static const char sets_query[] =
		"SELECT CHARACTER_SET_NAME, DEFAULT_COLLATE_NAME, MAXLEN FROM information_schema.CHARACTER_SETS";
	struct instar_arena arena = { 0 };
	struct server_rows sets;
	struct server_rows collations;
	int rc = -1;

	if (server_query(server, sets_query, &arena, &sets, err) < 0 ||
		server_query(server, collations_query(server->flavor), &arena, &collations, err) < 0)
		goto cleanup;
	*charsets = instar_zalloc(sizeof(**charsets));
	(*charsets)->settings = settings;
	add_sets(*charsets, &sets);
	add_collations(*charsets, &collations);
	rc = 0;
cleanup:
	instar_arena_free(&arena);
	return rc;
}

void charsets_free(struct charsets *charsets)
{
	if (!charsets)
		return;
	for (size_t i = 0; i < charsets->set_count; i++)
		code_table_free(&charsets->conversions[i].table);
	instar_map_free(&charsets->collations);
	instar_arena_free(&charsets->arena);
	free(charsets);
}

const struct charset *charset_named(const struct charsets *charsets, const char *name)
{
	char room[NAME_SIZE];
	const char *wanted = full_name(name, room);

	for (size_t i = 0; i < charsets->set_count; i++)
		if (!strcasecmp(charsets->sets[i].name, wanted))
			return &charsets->sets[i];
	return NULL;
}

const struct collation *collation_named(const struct charsets *charsets, const char *name)
{
	char room[NAME_SIZE];
	const char *wanted = full_name(name, room);

	for (size_t i = 0; i < charsets->collations.count; i++) {
		const struct collation *collation = charsets->collations.entries[i].value;

		if (!strcasecmp(collation->name, wanted))
			return collation;
	}
	return NULL;
}

const struct collation *collation_numbered(const struct charsets *charsets, uint32_t id)
{
	return instar_map_get(&charsets->collations, id);
}

int charset_decode(struct charsets *charsets, const struct charset *charset, const char *bytes, size_t length,
	struct instar_buffer *text, struct instar_error *err)
{
	struct conversion *conversion = &charsets->conversions[charset - charsets->sets];
	size_t used = 0;

	if (!length)
		return 0;
	if (conversion->decoder)
		used = conversion->decoder(span_of(bytes, length), text);
	else if (code_table_decode(
			 &conversion->table, charsets->settings, charset, span_of(bytes, length), text, &used, err) < 0)
		return -1;
	if (used == length)
		return 0;
	instar_fail(err, INSTAR_HALT, "text in character set %s has no meaning in Unicode at byte %zu", charset->name,
		used + 1);
	instar_detail(err, "The server would put a question mark there, or send what is not UTF-8.");
	return instar_hint(err, "Correct the value or give the column a binary type, and resync; or omit the column.");
}
