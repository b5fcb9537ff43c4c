/* files.h - whole reads and writes, and folders that survive a power cut */
#ifndef FILES_H
#define FILES_H

#include <instar/error.h>

#include <sys/types.h>

/* These fail as system calls do, with errno. */
int files_write(int fd, const char *bytes, size_t length, uint64_t offset);
ssize_t files_read(int fd, char *bytes, size_t length, uint64_t offset); /* short only at the end of the file */

/* Makes the folder, mode 0700, and those above it, unless they are there. */
int files_make_folder(const char *path, struct instar_error *err);
int files_sync_folder(const char *path, struct instar_error *err);

#endif
