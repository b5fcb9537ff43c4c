/* chunk_files.c - keep the chunks that are in the stream until their targets have them
 *
 * A target that finds a chunk gone asks for another copy, so deleting one early costs time and never data. */
#include "reader/reader.h"

#include "base/files.h"

#include <instar/fault.h>

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* How far a copy reads ahead of its fastest target, and how much is kept for targets that have not asked. */
#define MOST_AHEAD (40u << 20)
#define MOST_UNCLAIMED (256u << 20)

static void hold(struct copies *copies, uint64_t batch, uint64_t table_id, uint64_t size)
{
	copies->held = instar_resize(copies->held, (copies->held_count + 1) * sizeof(*copies->held));
	copies->held[copies->held_count++] = (struct held_chunk){ batch, table_id, size };
	copies->held_size += size;
}

static void folder_path(const struct instar_stream *reader, char path[CHUNK_PATH_SIZE])
{
	snprintf(path, CHUNK_PATH_SIZE, "%s/" CHUNK_FOLDER, reader->worker->pipeline->name);
}

int chunk_files_recover(struct instar_stream *reader, struct instar_error *err)
{
	char path[CHUNK_PATH_SIZE];

	folder_path(reader, path);
	DIR *folder = opendir(path);
	if (!folder)
		return instar_fail_errno(err, "cannot list %s", path);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		char *rest;
		uint64_t batch = strtoull(entry->d_name, &rest, 10);
		struct stat status;

		if (batch && batch <= reader->out.end && *rest == '-' &&
			fstatat(dirfd(folder), entry->d_name, &status, 0) == 0)
			hold(&reader->copies, batch, strtoull(rest + 1, NULL, 10), (uint64_t)status.st_size);
		else if (entry->d_name[0] != '.')
			unlinkat(dirfd(folder), entry->d_name, 0);
	}
	closedir(folder);
	return 0;
}

int chunk_files_keep(struct instar_stream *reader, struct instar_chunk *chunk, struct instar_error *err)
{
	uint64_t batch = reader->out.journal.next;
	char path[CHUNK_PATH_SIZE];

	batch_file_chunk_path(path, reader->worker->pipeline->name, batch, chunk->request.table->id);
	if (rename(chunk->path, path) < 0)
		return instar_fail_errno(err, "cannot create %s", path);
	hold(&reader->copies, batch, chunk->request.table->id, chunk->file.offset);
	folder_path(reader, path);
	return instar_fault("copy-kept", err) < 0 ? -1 : files_sync_folder(path, err);
}

static bool is_claimed(const json_t *wants, const struct held_chunk *chunk)
{
	for (size_t i = 0; i < json_array_size(wants); i++) {
		const json_t *want = json_array_get(wants, i);

		if (instar_json_id(want, "table") == chunk->table_id && instar_json_id(want, "since") <= chunk->batch &&
			instar_json_id(want, "passed") < chunk->batch)
			return true;
	}
	return false;
}

void chunk_files_trim(struct instar_stream *reader)
{
	const json_t *wants = json_object_get(reader->orders, "wants");
	struct copies *copies = &reader->copies;
	uint64_t limit = reader->worker->pipeline->journal_limit / 2;
	size_t count = 0;

	for (size_t i = 0; i < copies->held_count; i++) {
		const struct held_chunk *chunk = &copies->held[i];
		bool is_crowded = copies->held_size > MOST_UNCLAIMED || copies->held_size > limit;
		char path[CHUNK_PATH_SIZE];

		if (chunk->batch > instar_json_id(reader->orders, "passed") &&
			(!is_crowded || !instar_json_flag(reader->orders, "heard") || is_claimed(wants, chunk))) {
			copies->held[count++] = *chunk;
			continue;
		}
		batch_file_chunk_path(path, reader->worker->pipeline->name, chunk->batch, chunk->table_id);
		unlink(path);
		copies->held_size -= chunk->size;
	}
	copies->held_count = count;
}

bool chunk_files_have_room(const struct instar_stream *reader, uint64_t leader)
{
	const struct copies *copies = &reader->copies;
	uint64_t ahead = 0;

	for (size_t i = 0; i < copies->held_count; i++)
		ahead += copies->held[i].batch > leader ? copies->held[i].size : 0;
	return ahead < MOST_AHEAD && copies->held_size < reader->worker->pipeline->journal_limit;
}
