/* tail.c - an example reader: a text file that only grows, as the table lines (start, line)
 *
 * Each line is a transaction. The offset of its start is the key; that of its end, the position and restart token. */
#include <instar/image.h>
#include <instar/reader.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define POSITION "%019lld" /* positions must sort as text */

static struct instar_column columns[] = {
	{ .id = 1, .name = "start", .type = { INSTAR_INT, 64, .native = "bigint" } },
	{ .id = 2, .name = "line", .type = { INSTAR_TEXT, .native = "text" } },
};
static const struct instar_table lines = { 1, "file", "lines", .engine = "tail", .in_default_namespace = true,
	.columns = columns, .column_count = 2, .key = { &columns[0].id, 1 } };

/* The open file. Each thread that copies has one, and so has the stream. */
struct instar_copier {
	FILE *file;
	long long offset;
	char *line, start[24];
	size_t room;
	struct instar_value values[2];
};

struct instar_source {
	struct instar_host host;
	struct instar_copier *at;
};

static int open_file(const struct instar_settings *settings, struct instar_copier **at, struct instar_error *err)
{
	FILE *file = fopen(instar_setting(settings, "path"), "re");

	if (!file) {
		instar_fail_errno(err, "cannot open %s", instar_setting(settings, "path"));
		return -1;
	}
	*at = instar_zalloc(sizeof(**at));
	(*at)->file = file;
	return 0;
}

static void close_file(struct instar_copier *at)
{
	fclose(at->file);
	free(at->line);
	free(at);
}

/* Returns 1 with the next line in `values`, or 0 if that is not whole yet. */
static int next_line(struct instar_copier *at, struct instar_error *err)
{
	if (fseeko(at->file, at->offset - (at->offset > 0), SEEK_SET) < 0 || (at->offset && getc(at->file) != '\n'))
		return instar_fail(err, INSTAR_HALT, "the file has been cut or rewritten before byte %lld", at->offset);
	ssize_t length = getline(&at->line, &at->room, at->file);
	if (length <= 0 || at->line[length - 1] != '\n')
		return ferror(at->file) ? instar_fail_errno(err, "cannot read the file") : 0;
	snprintf(at->start, sizeof(at->start), "%lld", at->offset);
	at->values[0] = instar_value_of(at->start);
	at->values[1] = (struct instar_value){ at->line, (uint32_t)length - 1, INSTAR_PRESENT };
	at->offset += length;
	return instar_value_is_utf8(&at->values[1])
		? 1
		: instar_fail(err, INSTAR_HALT, "no UTF-8 after byte %s", at->start);
}

static int tail_open(const struct instar_source_options *options, const struct instar_host *host,
	struct instar_source **tail, struct instar_error *err)
{
	struct instar_copier *at = NULL;

	if (open_file(options->settings, &at, err) < 0)
		return -1;
	at->offset = options->token ? strtoll(options->token, NULL, 10) : 0;
	*tail = instar_zalloc(sizeof(**tail));
	**tail = (struct instar_source){ *host, at };
	return 0;
}

static void tail_close(struct instar_source *tail)
{
	close_file(tail->at);
	free(tail);
}

static int tail_read(struct instar_source *tail, struct instar_error *err)
{
	const struct instar_host *host = &tail->host;
	const struct instar_table *known = host->table(host->stream, lines.id);
	struct instar_table_change found = { .table_id = lines.id, .after = &lines, .discovered = true };
	struct instar_row row = { .op = INSTAR_INSERT, .after = tail->at->values };
	char position[24];
	int more;

	/* The very first transaction only reports the table, at the file's end. The host has the lines there copied. */
	while ((more = next_line(tail->at, err)) > 0 && !known)
		;
	if (more < 0 || (known && !more))
		return more;
	snprintf(position, sizeof(position), POSITION, tail->at->offset);
	host->begin(host->stream, &(struct instar_origin){ .position = position, .time = time(NULL) * 1000000 });
	int rc = known ? host->row(host->stream, known, &row, err)
		       : host->change(host->stream, &(struct instar_change){ NULL, &found, 1 }, err);
	return rc < 0 || host->commit(host->stream, position, err) < 0 ? -1 : 1;
}

/* Rows never change, so the position at which the reading stopped can name the snapshot. */
static int read_chunk(struct instar_copier *at, const struct instar_chunk_request *request,
	struct instar_buffer *snapshot, struct instar_error *err)
{
	bool after_key = request->row_limit && request->key_count;
	size_t most = request->row_limit ? request->row_limit : request->key_count;

	at->offset = after_key ? strtoll(request->keys[0].data, NULL, 10) : 0;
	int more = after_key ? next_line(at, err) : 1;
	for (size_t i = 0; more > 0 && (!most || i < most); i++) {
		if (!after_key && request->key_count)
			at->offset = strtoll(request->keys[i].data, NULL, 10);
		more = next_line(at, err);
		if (more > 0 && request->row(request->chunk, at->values, err) < 0)
			return -1;
	}
	instar_buffer_printf(snapshot, POSITION, at->offset);
	return more < 0 ? -1 : INSTAR_CHUNK_READ;
}

static const struct instar_reader reader = {
	.size = sizeof(reader),
	.settings = (const struct instar_setting[]){ { "path", INSTAR_SETTING_PATH, .required = true }, { 0 } },
	.open = tail_open,
	.close = tail_close,
	.read = tail_read,
	.copier_open = open_file,
	.read_chunk = read_chunk,
	.copier_close = close_file,
};

const struct instar_plugin instar_plugin = {
	.size = sizeof(instar_plugin),
	.abi_version = INSTAR_ABI_VERSION,
	.name = "tail",
	.summary = "The lines of a growing text file",
	.reader = &reader,
};
