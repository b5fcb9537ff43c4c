/* ddl.c - fuzz MySQL's DDL: parse statements and apply them to a schema
 *
 * The first line has letters: those of stand_in.h, those that describe the session, and p to take the rest as a
 * migration for `instar plan`. Otherwise each statement ends a line with a semicolon. One that starts with = is what
 * SHOW CREATE TABLE says of table t. */
#include "rehearsal/rehearsal.h"
#include "stand_in.h"

#include <stdlib.h>

static struct statement_context context_of(const struct instar_source *source, const char *letters)
{
	static const struct {
		char letter;
		uint64_t bits;
	} modes[] = {
		{ 'q', SQL_MODE_ANSI_QUOTES | SQL_MODE_REAL_AS_FLOAT | SQL_MODE_MSSQL },
		{ 'o', SQL_MODE_ORACLE | SQL_MODE_EMPTY_STRING_IS_NULL },
		{ 'b', SQL_MODE_NO_BACKSLASH_ESCAPES | SQL_MODE_MAXDB },
		{ 's', SQL_MODE_STRICT_TRANS_TABLES | SQL_MODE_PAD_CHAR_TO_FULL_LENGTH },
	};
	struct statement_context context = {
		.database = STAND_IN_DATABASE,
		.server_version = source->control.flavor.version,
		.connection_collation = collation_named(source->charsets, "utf8mb4_bin"),
		.server_collation = collation_named(source->charsets, "latin1_bin"),
		.explicit_defaults_for_timestamp = !strchr(letters, 'i'),
		.uses_temporary_table = strchr(letters, 't'),
		.time_zone = strpbrk(letters, "+-"),
		.time = INT64_C(1767323045678901),
	};

	for (size_t i = 0; i < INSTAR_COUNT(modes); i++)
		context.sql_mode |= strchr(letters, modes[i].letter) ? modes[i].bits : 0;
	return context;
}

static void try_statement(
	struct instar_source *source, const struct statement_context *context, const char *text, size_t length)
{
	struct instar_arena arena = { 0 };
	struct statement_outcome outcome = { 0 };
	struct instar_error err;

	if (!length || text[0] != '=')
		schema_run(source->schema, context, text, length, &arena, &outcome);
	else if (schema_adopt(source->schema, (struct table_name){ STAND_IN_DATABASE, "t" },
			 length > 1 ? instar_arena_bytes(&arena, text + 1, length - 1) : NULL, &arena, &outcome.change,
			 &err) < 0)
		outcome.problem = err.message;
	if (outcome.problem)
		fuzz_refuse(outcome.problem);
	source->host.change(source->host.stream, &outcome.change, &err);
	for (size_t i = 0; i < outcome.change.table_count; i++) {
		const struct instar_table *after = outcome.change.tables[i].after;

		if (!after)
			continue;
		const struct schema_table *kept =
			schema_find(source->schema, after->namespace, after->hidden ? NULL : after->name);
		FUZZ_REQUIRE(kept && kept->id == after->id);
	}
	instar_arena_free(&arena);
}

static void try_statements(const struct instar_host *host, const char *letters, struct fuzz_input *input)
{
	struct instar_source *source = stand_in_open(host);
	struct statement_context context = context_of(source, letters);
	size_t length;

	for (char *text; (text = fuzz_take_piece(input, ";\n", &length)); free(text))
		try_statement(source, &context, text, length);
	source_close(source);
	/* A restart reads every table back. */
	source_close(stand_in_open(host));
}

static void take_statement(struct instar_stream *stream, size_t line, const char *text)
{
	(void)stream;
	FUZZ_REQUIRE(line && text);
}

static void take_doubt(struct instar_stream *stream, const char *reason)
{
	(void)stream;
	fuzz_refuse(reason);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct instar_arena arena = { 0 };
	struct instar_stream stream = { 0 };
	struct instar_host host = host_for(&stream);
	struct fuzz_input input = { (const char *)data, size };
	struct instar_error err;
	const char *letters = fuzz_take_text(&input, "\n", &arena);

	stand_in_choose(letters);
	if (strchr(letters, 'p')) {
		const struct instar_rehearsal request = {
			.script = instar_arena_bytes(&arena, input.at, input.left),
			.host = &host,
			.statement = take_statement,
			.doubt = take_doubt,
		};

		FUZZ_REQUIRE(rehearsal_run(&stand_in_options, &request, &err) == 0);
	} else {
		try_statements(&host, letters, &input);
	}
	host_free(&stream);
	instar_arena_free(&arena);
	return 0;
}
