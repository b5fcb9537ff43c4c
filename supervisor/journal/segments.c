/* segments.c - the files in a journal's folder */
#include "journal/journal.h"

#include "base/protocol.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".segment"

void segment_path(char path[SEGMENT_PATH_SIZE], const char *pipeline, uint64_t first)
{
	snprintf(path, SEGMENT_PATH_SIZE, "%s/" JOURNAL_FOLDER "/%020" PRIu64 SUFFIX, pipeline, first);
}

void segments_add(struct segments *segments, uint64_t first, uint64_t size)
{
	segments->items = instar_resize(segments->items, (segments->count + 1) * sizeof(*segments->items));
	segments->items[segments->count++] = (struct segment){ first, size };
}

int segments_list(const char *pipeline, struct segments *segments, struct instar_error *err)
{
	char path[SEGMENT_PATH_SIZE];
	struct dirent **entries;

	snprintf(path, sizeof(path), "%s/" JOURNAL_FOLDER, pipeline);
	int count = scandir(path, &entries, NULL, alphasort);
	if (count < 0)
		return instar_fail_errno(err, "cannot list %s", path);
	for (int i = 0; i < count; i++) {
		char *rest;
		uint64_t first = strtoull(entries[i]->d_name, &rest, 10);
		struct stat status;

		segment_path(path, pipeline, first);
		if (instar_same(rest, SUFFIX) && first > 0 && first <= INT64_MAX && stat(path, &status) == 0)
			segments_add(segments, first, (uint64_t)status.st_size);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

void segments_free(struct segments *segments)
{
	free(segments->items);
	*segments = (struct segments){ 0 };
}

int segment_remove(const char *pipeline, const struct segment *segment, struct instar_error *err)
{
	char path[SEGMENT_PATH_SIZE];

	segment_path(path, pipeline, segment->first);
	return unlink(path) < 0 && errno != ENOENT ? instar_fail_errno(err, "cannot delete %s", path) : 0;
}
