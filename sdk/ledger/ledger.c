/* ledger.c - a file that is appended to, and committed by replacing its state file */
#include <instar/ledger.h>

#include <instar/files.h>
#include <instar/json.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	STATE_FORMAT = 1
};

struct instar_target {
	struct instar_arena arena;
	const char *path;
	const char *state_path;
	const char *draft_path; /* of the next state */
	const char *folder;
	const char *owner;
	FILE *file; /* NULL for an observer that has come before the first writer */
	json_t *notes;
	off_t length; /* that is committed */
	char *line;
	size_t line_room;
};

static bool is_absent(void)
{
	return errno == ENOENT || errno == ENOTDIR;
}

static int fail_foreign(const struct instar_target *ledger, const char *why, struct instar_error *err)
{
	instar_fail(err, INSTAR_HALT, "%s %s", ledger->path, why);
	return instar_hint(err, "Set another \"path\", or move the file and its .state away, and resume.");
}

static int open_file(struct instar_target *ledger, bool observes, struct instar_error *err)
{
	struct stat status;

	if (stat(ledger->path, &status) == 0 && !S_ISREG(status.st_mode))
		return fail_foreign(ledger, "is not a regular file", err);
	int fd = open(ledger->path, O_CLOEXEC | (observes ? O_RDONLY : O_WRONLY | O_APPEND | O_CREAT), 0640);
	if (fd < 0)
		return observes && is_absent() ? 0 : instar_fail_errno(err, "cannot open %s", ledger->path);
	ledger->file = fdopen(fd, observes ? "r" : "a");
	if (!ledger->file)
		abort(); /* out of memory */
	if (!observes && flock(fd, LOCK_EX | LOCK_NB) < 0)
		return instar_fail(err, INSTAR_RETRY, "another writer holds the lock on %s", ledger->path);
	return 0;
}

static int read_state(struct instar_target *ledger, struct instar_error *err)
{
	struct stat status;
	bool has_state = access(ledger->state_path, R_OK) == 0;

	if (!has_state && !is_absent())
		return instar_fail_errno(err, "cannot read %s", ledger->state_path);
	json_t *state = has_state ? json_load_file(ledger->state_path, 0, NULL) : NULL;
	bool is_newer = instar_json_int(state, "format") > STATE_FORMAT;
	bool is_ours = instar_same(instar_json_text(state, "owner"), ledger->owner);
	ledger->length = instar_json_int(state, "length");
	json_object_update(ledger->notes, json_object_get(state, "notes"));
	json_decref(state);
	if (is_newer) {
		instar_fail(err, INSTAR_HALT, "%s was written by a newer version of the plugin", ledger->state_path);
		return instar_hint(err, "Run the newer release again.");
	}

	off_t size = ledger->file && fstat(fileno(ledger->file), &status) == 0 ? status.st_size : 0;
	if (has_state ? !is_ours : size > 0)
		return fail_foreign(ledger, "was not written by this target", err);
	return size < ledger->length ? fail_foreign(ledger, "has lost events", err) : 0;
}

/* The first flush makes the state, by which the next writer knows the file for its own. */
static int recover(struct instar_target *ledger, struct instar_error *err)
{
	if (ftruncate(fileno(ledger->file), ledger->length) < 0 || fseeko(ledger->file, 0, SEEK_END) < 0)
		return instar_fail_errno(err, "cannot cut %s back", ledger->path);
	return instar_ledger_flush(ledger, err);
}

int instar_ledger_open(
	const struct instar_target_options *options, struct instar_target **opened, struct instar_error *err)
{
	struct instar_target *ledger = instar_zalloc(sizeof(*ledger));
	struct instar_arena *arena = &ledger->arena;

	ledger->path = instar_arena_text(arena, instar_setting(options->settings, "path"));
	ledger->state_path = instar_arena_printf(arena, "%s.state", ledger->path);
	ledger->draft_path = instar_arena_printf(arena, "%s.state.new", ledger->path);
	ledger->folder = dirname(instar_arena_text(arena, ledger->path));
	ledger->owner = instar_arena_printf(arena, "%s/%s", options->pipeline, options->target);
	ledger->notes = json_object();
	if (open_file(ledger, options->observes, err) < 0 || read_state(ledger, err) < 0 ||
		(!options->observes && recover(ledger, err) < 0)) {
		instar_ledger_close(ledger);
		return -1;
	}
	*opened = ledger;
	return 0;
}

void instar_ledger_close(struct instar_target *ledger)
{
	if (ledger->file)
		fclose(ledger->file);
	json_decref(ledger->notes);
	instar_arena_free(&ledger->arena);
	free(ledger->line);
	free(ledger);
}

int instar_ledger_load(
	struct instar_target *ledger, struct instar_arena *arena, struct instar_notes *notes, struct instar_error *err)
{
	const char *name;
	json_t *value;

	(void)err;
	*notes = (struct instar_notes){
		.names = INSTAR_NEW(arena, const char *, json_object_size(ledger->notes)),
		.values = INSTAR_NEW(arena, const char *, json_object_size(ledger->notes)),
	};
	json_object_foreach (ledger->notes, name, value) {
		notes->names[notes->count] = instar_arena_text(arena, name);
		notes->values[notes->count++] = instar_arena_text(arena, json_string_value(value));
	}
	return 0;
}

int instar_ledger_save(struct instar_target *ledger, const char *name, const char *value, struct instar_error *err)
{
	(void)err;
	json_object_del(ledger->notes, name);
	instar_json_set_text(ledger->notes, name, value);
	return 0;
}

int instar_ledger_append(struct instar_target *ledger, struct instar_buffer *bytes, struct instar_error *err)
{
	bool is_written = fwrite(instar_buffer_text(bytes), 1, bytes->length, ledger->file) == bytes->length;
	int rc = is_written ? 0 : instar_fail_errno(err, "cannot write to %s", ledger->path);

	instar_buffer_free(bytes);
	return rc;
}

/* With no `json`, it only syncs. */
static int write_durably(const char *path, int flags, const json_t *json, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	int fd = open(path, flags | O_CLOEXEC, 0640);
	bool failed = fd < 0 || (json && dprintf(fd, "%s\n", instar_json_dump(&arena, json)) < 0) || fsync(fd) < 0;
	int rc = failed ? instar_fail_errno(err, "cannot write %s", path) : 0;

	if (fd >= 0)
		close(fd);
	instar_arena_free(&arena);
	return rc;
}

int instar_ledger_flush(struct instar_target *ledger, struct instar_error *err)
{
	if (fflush(ledger->file) != 0 || fdatasync(fileno(ledger->file)) < 0)
		return instar_fail_errno(err, "cannot write to %s", ledger->path);
	ledger->length = ftello(ledger->file);

	json_t *state = json_pack("{si ss sI sO}", "format", STATE_FORMAT, "owner", ledger->owner, "length",
		(json_int_t)ledger->length, "notes", ledger->notes);
	int rc = write_durably(ledger->draft_path, O_WRONLY | O_CREAT | O_TRUNC, state, err);
	json_decref(state);
	if (rc < 0)
		return -1;
	if (rename(ledger->draft_path, ledger->state_path) < 0)
		return instar_fail_errno(err, "cannot replace %s", ledger->state_path);
	return write_durably(ledger->folder, O_RDONLY | O_DIRECTORY, NULL, err);
}

int instar_ledger_next_line(struct instar_target *ledger, char **line, struct instar_error *err)
{
	if (!ledger->file || ftello(ledger->file) >= ledger->length)
		return 0;
	if (getline(&ledger->line, &ledger->line_room, ledger->file) < 0)
		return instar_fail_errno(err, "cannot read %s", ledger->path);
	*line = ledger->line;
	return 1;
}

int instar_ledger_examine(struct instar_target *ledger, struct instar_findings *findings, struct instar_error *err)
{
	(void)err;
	instar_examine_file(ledger->path, findings);
	return 0;
}
