/* binlog.c - fuzz the binary log: events, table maps, row images, binary JSON, compressed payloads, and the token
 *
 * The input is pieces between separators, so that a mutation may change a length. The first has letters: those of
 * stand_in.h, w for whole rows, and c if the server logs cascades. Each other piece is an event's type, its flags and
 * its body. But two letters lead straight to what lies deep: after j come a JSON document and its partial updates,
 * and after t a restart token. */
#include "stand_in.h"
#include "values/binary_json.h"
#include "writer/writer.h"

#include <instar/image.h>

#include <stdlib.h>

#define SEPARATOR "\n~~"

__typeof__(dump_next) __wrap_dump_next;
__typeof__(dump_mind_silence) __wrap_dump_mind_silence;

static struct {
	struct fuzz_input input;
	char *event; /* the last */
	size_t end;
} log_file;

int __wrap_dump_next(struct dump *dump, struct event *event, struct instar_error *err)
{
	struct instar_buffer bytes = { 0 };
	size_t length;
	char *piece = fuzz_take_piece(&log_file.input, SEPARATOR, &length);

	(void)dump;
	(void)err;
	if (!piece)
		return 0;
	struct wire wire = { .rest = span_of(piece, length) };
	uint64_t type = wire_number(&wire, 1);
	uint64_t flags = wire_number(&wire, 1);
	size_t size = EVENT_HEADER_BYTES + span_length(wire.rest);
	log_file.end += size;
	wire_put(&bytes, 1767323045, 4);
	wire_put(&bytes, type, 1);
	wire_put(&bytes, 1, 4);
	wire_put(&bytes, size, 4);
	wire_put(&bytes, log_file.end, 4);
	wire_put(&bytes, flags, 2);
	instar_buffer_add(&bytes, wire.rest.at, span_length(wire.rest));
	free(piece);
	free(log_file.event);
	log_file.event = instar_resize(bytes.data, size);
	struct span whole = span_of(log_file.event, size);
	return event_split(&whole, event);
}

int __wrap_dump_mind_silence(struct dump *dump, struct server *control, int64_t stall_timeout, struct instar_error *err)
{
	(void)dump;
	(void)control;
	(void)stall_timeout;
	(void)err;
	return 0;
}

/* As a MySQL target would spell it again. */
static void try_value(const struct instar_column *column, const struct instar_value *value)
{
	struct instar_arena arena = { 0 };
	struct instar_buffer sql = { 0 };
	struct column_type type;

	FUZZ_REQUIRE(column_type_parse(&arena, column->type.native, &type));
	/* Labels and defaults come from statements, whose bytes are kept as they are. */
	FUZZ_REQUIRE(type.labels.count || instar_value_is_utf8(value));
	literal_put(&sql, &type, &column->type, value);
	cell_put_literal(&sql, &type, value);
	instar_buffer_free(&sql);
	instar_arena_free(&arena);
}

static bool try_token(const char *text)
{
	struct instar_buffer bytes = { 0 };
	struct instar_error err;
	struct token token;
	struct point from;
	bool is_read = token_parse(text, &token, &from, &err) == 0;

	token_put(&bytes, &token, &from);
	gtid_set_encode(&bytes, &token.done.gtids);
	gtid_set_covers(&token.done.gtids, &from.gtids);
	instar_buffer_free(&bytes);
	point_free(&token.done);
	point_free(&from);
	return is_read;
}

static void try_events(const char *letters, struct fuzz_input input)
{
	struct instar_stream stream = { .try_value = try_value };
	struct instar_host host = host_for(&stream);
	struct instar_source *source = stand_in_open(&host);
	struct instar_error err;
	int rc;

	source->whole_rows = strchr(letters, 'w');
	source->logs_cascades = strchr(letters, 'c');
	source->log_version = source->control.flavor.version;
	source->token.done.gtids.mariadb = source->read.gtids.mariadb = source->control.flavor.mariadb;
	source->file_time = 1767323045;
	log_file.input = input;
	log_file.end = 0;
	while ((rc = binlog_reader.read(source, &err)) > 0)
		continue;
	if (rc < 0)
		fuzz_refuse(err.message);
	FUZZ_REQUIRE(!stream.token.length || try_token(instar_buffer_text(&stream.token)));
	source_close(source);
	host_free(&stream);
	free(log_file.event);
	log_file.event = NULL;
}

static void try_json(struct fuzz_input input)
{
	struct instar_buffer text = { 0 };
	struct instar_buffer sql = { 0 };
	bool is_valid = true;
	size_t length;

	for (char *piece; is_valid && (piece = fuzz_take_piece(&input, SEPARATOR, &length)); free(piece))
		is_valid = (text.length ? patch_printed_json : put_binary_json)(&text, span_of(piece, length));
	if (is_valid && text.length)
		json_literal_put(&sql, &(struct instar_value){ text.data, (uint32_t)text.length, INSTAR_PRESENT });
	else
		fuzz_refuse("the JSON is malformed, or too deep");
	instar_buffer_free(&text);
	instar_buffer_free(&sql);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct instar_arena arena = { 0 };
	struct fuzz_input input = { (const char *)data, size };
	const char *letters = fuzz_take_text(&input, SEPARATOR, &arena);

	stand_in_choose(letters);
	if (letters[0] == 'j')
		try_json(input);
	else if (letters[0] != 't')
		try_events(letters, input);
	else if (!try_token(fuzz_take_text(&input, SEPARATOR, &arena)))
		fuzz_refuse("it is no token");
	instar_arena_free(&arena);
	return 0;
}
