/* stand_in.c - answer the reader's queries */
#include "stand_in.h"

#include <stdio.h>

int __wrap_server_connect(
	const struct instar_settings *settings, enum server_use use, struct server *server, struct instar_error *err);
int __wrap_server_execute(struct server *server, const char *sql, struct instar_error *err);
int __wrap_server_query(struct server *server, const char *sql, struct instar_arena *arena, struct server_rows *rows,
	struct instar_error *err);
int __wrap_charsets_load(struct server *server, const struct instar_settings *settings, struct charsets **charsets,
	struct instar_error *err);
__typeof__(__wrap_charsets_load) __real_charsets_load;
void __wrap_charsets_free(struct charsets *charsets);

static const struct {
	const char *query; /* a part of it */
	size_t column_count;
	const char *cells; /* each followed by a comma */
} answers[] = {
	{ "MAXLEN FROM", 3,
		"latin1,latin1_swedish_ci,1,ascii,ascii_general_ci,1,sjis,sjis_japanese_ci,2,utf8,utf8_general_ci,3,"
		"ucs2,ucs2_general_ci,2,utf8mb4,utf8mb4_general_ci,4,utf16,utf16_general_ci,4,utf32,utf32_general_ci,4,"
		"binary,binary,1," },
	{ "ID, CHARACTER_SET_NAME", 3,
		"latin1_swedish_ci,8,latin1,ascii_general_ci,11,ascii,sjis_japanese_ci,13,sjis,utf8_general_ci,33,utf8,"
		"ucs2_general_ci,35,ucs2,utf8mb4_general_ci,45,utf8mb4,utf8mb4_bin,46,utf8mb4,latin1_bin,47,latin1,"
		"utf16_general_ci,54,utf16,utf32_general_ci,60,utf32,binary,63,binary,utf8_bin,83,utf8,"
		"ucs2_bin,90,ucs2,utf8mb4_0900_ai_ci,255,utf8mb4," },
	{ "SHOW CREATE DATABASE", 2, "shop,CREATE DATABASE shop CHARSET utf8mb4," },
	{ "SHOW GLOBAL VARIABLES", 2,
		"sql_mode,STRICT_TRANS_TABLES,time_zone,+00:00,explicit_defaults_for_timestamp,ON,foreign_key_checks,ON,"
		"collation_server,utf8mb4_bin,default_storage_engine,InnoDB,binlog_format,ROW,binlog_row_image,FULL,"
		"sql_generate_invisible_primary_key,OFF," },
};

const struct instar_source_options stand_in_options = { .pipeline = "shop", .scratch_folder = P_tmpdir };

static struct flavor flavor;

void stand_in_choose(const char *letters)
{
	static const uint32_t versions[2][2] = { { 80400, 90100 }, { 101100, 120100 } };

	flavor.mariadb = strchr(letters, 'm');
	flavor.version = versions[flavor.mariadb][strchr(letters, 'n') != NULL];
	flavor.lower_case_table_names = strchr(letters, 'L') ? 2 : strchr(letters, 'l') != NULL;
}

struct instar_source *stand_in_open(const struct instar_host *host)
{
	struct instar_source *source;
	struct name_list others = { 0 };
	struct instar_error err;

	FUZZ_REQUIRE(census_take(&stand_in_options, host, &source, &others, &err) == 0);
	source->host = *host;
	return source;
}

int __wrap_server_connect(
	const struct instar_settings *settings, enum server_use use, struct server *server, struct instar_error *err)
{
	(void)settings;
	(void)use;
	(void)err;
	*server = (struct server){ .flavor = flavor, .database = instar_strdup(STAND_IN_DATABASE) };
	return 0;
}

int __wrap_server_execute(struct server *server, const char *sql, struct instar_error *err)
{
	(void)server;
	(void)sql;
	(void)err;
	return 0;
}

/* Most sequences of bytes mean the character of their place in the page. In sjis, those beyond ASCII take two. */
static void answer_page(const char *sql, struct instar_arena *arena, struct server_rows *rows)
{
	bool is_wide = strstr(sql, "b1.n");
	size_t meaningful = is_wide ? 100 * 192 : strstr(sql, "sjis") ? 128 : 255;

	rows->column_count = 1;
	rows->row_count = is_wide ? 128 * 192 : 256;
	rows->cells = INSTAR_NEW(arena, struct instar_value, rows->row_count);
	for (size_t i = 0; i < meaningful; i++)
		rows->cells[i] = instar_value_of(instar_arena_printf(arena, "%08zX", is_wide ? i + 256 : i));
}

int __wrap_server_query(struct server *server, const char *sql, struct instar_arena *arena, struct server_rows *rows,
	struct instar_error *err)
{
	(void)server;
	(void)err;
	*rows = (struct server_rows){ 0 };
	if (strncmp(sql, "WITH RECURSIVE", strlen("WITH RECURSIVE")) == 0)
		answer_page(sql, arena, rows);
	for (size_t i = 0; i < INSTAR_COUNT(answers); i++) {
		size_t count = 0;

		if (!strstr(sql, answers[i].query))
			continue;
		rows->cells = INSTAR_NEW(arena, struct instar_value, strlen(answers[i].cells));
		for (const char *at = answers[i].cells; *at; at += rows->cells[count++].length + 1)
			rows->cells[count] = instar_value_of(instar_arena_bytes(arena, at, strcspn(at, ",")));
		rows->column_count = answers[i].column_count;
		rows->row_count = count / rows->column_count;
	}
	return 0;
}

/* All inputs share them, which spares making their tables each time. */
int __wrap_charsets_load(struct server *server, const struct instar_settings *settings, struct charsets **charsets,
	struct instar_error *err)
{
	static struct charsets *shared;

	FUZZ_REQUIRE(shared || __real_charsets_load(server, settings, &shared, err) == 0);
	*charsets = shared;
	return 0;
}

void __wrap_charsets_free(struct charsets *charsets)
{
	(void)charsets;
}
