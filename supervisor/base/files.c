/* files.c - whole reads and writes, and folders that survive a power cut */
#include "base/files.h"

#include <instar/memory.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int files_write(int fd, const char *bytes, size_t length, uint64_t offset)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = pwrite(fd, bytes + done, length - done, (off_t)(offset + done));

		if (written < 0 && errno != EINTR)
			return -1;
		done += written > 0 ? (size_t)written : 0;
	}
	return 0;
}

ssize_t files_read(int fd, char *bytes, size_t length, uint64_t offset)
{
	size_t done = 0;

	while (done < length) {
		ssize_t got = pread(fd, bytes + done, length - done, (off_t)(offset + done));

		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return -1;
		done += got > 0 ? (size_t)got : 0;
	}
	return (ssize_t)done;
}

int files_sync_folder(const char *path, struct instar_error *err)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int rc = fd >= 0 && fsync(fd) == 0 ? 0 : instar_fail_errno(err, "cannot sync folder %s", path);

	if (fd >= 0)
		close(fd);
	return rc;
}

int files_make_folder(const char *path, struct instar_error *err)
{
	if (access(path, F_OK) == 0)
		return 0;
	if (errno != ENOENT)
		return instar_fail_errno(err, "cannot use folder %s", path);

	char *copy = instar_strdup(path);
	const char *parent = dirname(copy);
	int rc = files_make_folder(parent, err);
	if (rc == 0 && mkdir(path, S_IRWXU) < 0 && errno != EEXIST)
		rc = instar_fail_errno(err, "cannot create folder %s", path);
	if (rc == 0)
		rc = files_sync_folder(parent, err);
	free(copy);
	return rc;
}
