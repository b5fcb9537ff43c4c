/* state_dir.c - the state directory as a whole */
#include "base/state_dir.h"

#include "base/files.h"
#include "base/protocol.h"

#include <instar/memory.h>

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

enum {
	MOST_OPEN_FOLDERS = 8
};

int state_dir_lock(const char *state_dir, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	int fd = open(instar_arena_printf(&arena, "%s/" LOCK_FILE, state_dir), O_RDWR | O_CREAT | O_CLOEXEC,
		S_IRUSR | S_IWUSR);
	int rc = 1;

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
		rc = errno == EWOULDBLOCK ? 0 : instar_fail_errno(err, "cannot lock state_dir %s", state_dir);
	if (fd >= 0 && rc != 1)
		close(fd);
	instar_arena_free(&arena);
	return rc;
}

static int delete_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	(void)kind;
	(void)place;
	return remove(path);
}

static int delete_tree(const char *path, struct instar_error *err)
{
	if (nftw(path, delete_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) < 0 && errno != ENOENT)
		return instar_fail_errno(err, "cannot delete %s", path);
	return 0;
}

int state_dir_discard(const char *state_dir, const char *pipeline, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	const char *folder = instar_arena_printf(&arena, "%s/%s", state_dir, pipeline);
	/* No pipeline's name has a dot. */
	const char *discarded = instar_arena_printf(&arena, "%s.removed", folder);
	int rc = delete_tree(discarded, err);

	if (rc == 0 && rename(folder, discarded) == 0)
		rc = files_sync_folder(state_dir, err) < 0 ? -1 : delete_tree(discarded, err);
	else if (rc == 0 && errno != ENOENT)
		rc = instar_fail_errno(err, "cannot delete %s", folder);
	instar_arena_free(&arena);
	return rc;
}
