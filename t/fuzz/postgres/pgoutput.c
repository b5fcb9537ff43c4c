/* pgoutput.c - fuzz PostgreSQL's stream, with the descriptions of tables that come through it
 *
 * The input is pieces between separators, so that a mutation may change a length. A piece is a keepalive, a message
 * of pgoutput, or by its first letter:
 *   i  an Insert: the table's OID and its values, as text between tabs
 *   p  the description that the catalog has from now on
 *   z  a restart: letters (a, afresh; u, with no triggers), and after a tab a token to use in place of the last
 *   s  a migration for `instar plan`, and a snapshot's name */
#include "fuzz.h"
#include "host.h"
#include "reader/source.h"
#include "rehearsal/rehearsal.h"
#include "writer/writer.h"

#include <stdlib.h>

#define SEPARATOR "\n~~"

enum {
	DATA_HEADER = 24
};

int __wrap_setup_source(
	struct instar_source *source, const struct instar_source_options *options, struct instar_error *err);
int __wrap_stream_start(struct instar_source *source, struct instar_error *err);
__typeof__(PQgetCopyData) __wrap_PQgetCopyData;
__typeof__(PQconsumeInput) __wrap_PQconsumeInput;
__typeof__(PQexecParams) __wrap_PQexecParams;
__typeof__(copier_snapshot_sees) __wrap_copier_snapshot_sees, __real_copier_snapshot_sees;

static struct {
	struct instar_buffer message; /* that is waiting */
	const char *description;
} server;

int __wrap_setup_source(
	struct instar_source *source, const struct instar_source_options *options, struct instar_error *err)
{
	(void)options;
	(void)err;
	strcpy(source->slot, "slot");
	source->last_status = INT64_MAX; /* so that none is sent */
	source->stall_timeout = INT64_MAX;
	source->reported = source->confirmed;
	return 0;
}

int __wrap_stream_start(struct instar_source *source, struct instar_error *err)
{
	(void)source;
	(void)err;
	return 0;
}

int __wrap_PQgetCopyData(PGconn *conn, char **buffer, int async)
{
	size_t length = server.message.length;

	(void)conn;
	(void)async;
	*buffer = length ? fuzz_copy(server.message.data, length) : NULL;
	server.message.length = 0;
	return (int)length;
}

int __wrap_PQconsumeInput(PGconn *conn)
{
	(void)conn;
	return 1;
}

/* No object of another role is found. Any other query gets the description, and a position that is far ahead. */
PGresult *__wrap_PQexecParams(PGconn *conn, const char *command, int count, const Oid *types, const char *const *values,
	const int *lengths, const int *formats, int result_format)
{
	const char *cells[] = { server.description, "1000", "" };
	PGresAttDesc columns[INSTAR_COUNT(cells)] = { 0 };
	PGresult *result = PQmakeEmptyPGresult(conn, PGRES_TUPLES_OK);

	(void)types;
	(void)lengths;
	(void)formats;
	(void)result_format;
	FUZZ_REQUIRE(command && (!count || values));
	PQsetResultAttrs(result, INSTAR_COUNT(columns), columns);
	for (int i = 0; !strstr(command, "rolsuper") && i < (int)INSTAR_COUNT(cells); i++)
		PQsetvalue(result, 0, i, (char *)cells[i], (int)strlen(cells[i]));
	return result;
}

/* Else the reader would wait. */
bool __wrap_copier_snapshot_sees(const char *snapshot, const struct instar_origin *origin)
{
	(void)snapshot;
	(void)origin;
	return true;
}

/* As a PostgreSQL target would load it. The identity of a type starts with its OID. */
static void try_value(const struct instar_column *column, const struct instar_value *value)
{
	struct instar_buffer out = { 0 };
	binary_encoder encode = binary_encoder_for((Oid)strtoul(column->type.identity, NULL, 10),
		&(struct instar_target_column){ .type = column->type.native });
	char *copy = fuzz_copy(value->data, value->length);

	if (encode)
		encode(&out, &(struct instar_value){ copy, value->length, INSTAR_PRESENT });
	free(copy);
	instar_buffer_free(&out);
}

static void put_number(size_t number, size_t size)
{
	while (size--)
		instar_buffer_char(&server.message, (char)(number >> 8 * size));
}

static void put_insert(struct instar_arena *arena, struct fuzz_input fields)
{
	size_t count = 0;

	put_number('I', 1);
	put_number(strtoul(fuzz_take_text(&fields, "\t", arena), NULL, 10), 4);
	put_number('N', 1);
	for (struct fuzz_input rest = fields; rest.left; count++)
		fuzz_take_text(&rest, "\t", arena);
	put_number(count, 2);
	while (fields.left) {
		const char *value = fuzz_take_text(&fields, "\t", arena);

		put_number('t', 1);
		put_number(strlen(value), 4);
		instar_buffer_put(&server.message, value);
	}
}

static int restart(struct instar_source **source, const struct instar_host *host, struct instar_arena *arena,
	struct fuzz_input fields, struct instar_error *err)
{
	const char *letters = fuzz_take_text(&fields, "\t", arena);
	const char *token =
		fields.left ? fuzz_take_text(&fields, "\t", arena) : instar_buffer_text(&host->stream->token);
	const struct instar_source_options options = { .token = *token ? token : NULL, .afresh = strchr(letters, 'a') };

	if (*source)
		postgres_reader.close(*source);
	*source = NULL;
	if (postgres_reader.open(&options, host, source, err) < 0)
		return -1;
	(*source)->watched = !strchr(letters, 'u');
	(*source)->needs_survey = false;
	return 0;
}

static void try_text(const char *text)
{
	struct script script = { .at = text, .line = 1 };
	const char *refusal;

	while (script_next(&script))
		triage_statement(instar_buffer_text(&script.outline), &refusal);
	instar_buffer_free(&script.text);
	instar_buffer_free(&script.outline);
	__real_copier_snapshot_sees(text, &(struct instar_origin){ .transaction = 7 });
}

static int try_piece(struct instar_source **source, const struct instar_host *host, struct instar_arena *arena,
	struct fuzz_input piece, struct instar_error *err)
{
	char kind = *piece.at;
	struct fuzz_input rest = { piece.at + 1, piece.left - 1 };

	if (kind == 'z')
		return restart(source, host, arena, rest, err);
	if (kind == 'p')
		server.description = fuzz_take_text(&rest, SEPARATOR, arena);
	if (kind == 's')
		try_text(fuzz_take_text(&rest, SEPARATOR, arena));
	if (kind == 'p' || kind == 's')
		return 0;
	if (kind != 'k')
		instar_buffer_add(&server.message, (const char[1 + DATA_HEADER]){ 'w' }, 1 + DATA_HEADER);
	if (kind == 'i')
		put_insert(arena, rest);
	else
		instar_buffer_add(&server.message, piece.at, piece.left);
	return postgres_reader.read(*source, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct instar_arena arena = { 0 };
	struct instar_stream stream = { .try_value = try_value };
	struct instar_host host = host_for(&stream);
	struct fuzz_input input = { (const char *)data, size };
	struct instar_source *source = NULL;
	struct instar_error err;
	int rc = restart(&source, &host, &arena, (struct fuzz_input){ 0 }, &err);
	size_t length;

	server.description = "";
	for (char *piece; rc >= 0 && (piece = fuzz_take_piece(&input, SEPARATOR, &length)); free(piece))
		rc = length ? try_piece(&source, &host, &arena, (struct fuzz_input){ piece, length }, &err) : 0;
	if (rc < 0)
		fuzz_refuse(err.message);
	if (source)
		postgres_reader.close(source);
	instar_buffer_free(&server.message);
	host_free(&stream);
	instar_arena_free(&arena);
	return 0;
}
