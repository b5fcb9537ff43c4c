/* disk.c - a disk that knows what has been synced, and that can fill up or fail
 *
 * These functions take the place of the C library's, for files under $INSTAR_DISK/files. Beside that folder:
 *
 *   synced/INODE   a file as the disk has it, once it has been written to
 *   dirty/INODE    the ranges that its next sync writes. As on Linux, a sync that fails forgets them.
 *   pinned/INODE   a link, which keeps the number from being used again
 *   names/INODE/   links to a folder's files, as of its last sync
 *   capacity       the bytes that all files may hold
 *   quota          the same, but unknown to fstatvfs()
 *   fail, stall    part of a path. The next sync of such a file fails, or never ends, and renames this to "struck". */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

struct file {
	int fd;
	struct stat status;
	char path[PATH_MAX];
};

struct range {
	off_t start;
	off_t end;
};

static const char *place(char path[PATH_MAX], const char *name, const struct file *file)
{
	snprintf(path, PATH_MAX, file ? "%s/%s/%lu" : "%s/%s", getenv("INSTAR_DISK"), name,
		file ? (unsigned long)file->status.st_ino : 0);
	return path;
}

static bool find_file(int fd, struct file *file)
{
	char link[32];
	char folder[PATH_MAX];

	if (!getenv("INSTAR_DISK") || fstat(fd, &file->status) < 0 ||
		!(S_ISREG(file->status.st_mode) || S_ISDIR(file->status.st_mode)))
		return false;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	ssize_t length = readlink(link, file->path, sizeof(file->path) - 1);
	file->path[length < 0 ? 0 : length] = '\0';
	file->fd = fd;
	place(folder, "files", NULL);
	return strncmp(file->path, folder, strlen(folder)) == 0;
}

static bool read_order(const char *name, char text[PATH_MAX])
{
	FILE *order = fopen(place(text, name, NULL), "re");
	bool is_given = order && fgets(text, PATH_MAX, order);

	if (order)
		fclose(order);
	return is_given;
}

static void copy_range(int from, int to, struct range range)
{
	char bytes[16384];

	while (range.start < range.end) {
		off_t left = range.end - range.start;
		ssize_t got =
			pread(from, bytes, left < (off_t)sizeof(bytes) ? (size_t)left : sizeof(bytes), range.start);

		if (got <= 0)
			return;
		if (syscall(SYS_pwrite64, to, bytes, got, range.start) != got)
			abort();
		range.start += got;
	}
}

/* The file may have been deleted meanwhile. */
static void link_unless_there(int from_folder, const char *from, int to_folder, const char *to)
{
	if (linkat(from_folder, from, to_folder, to, 0) < 0 && errno != EEXIST && errno != ENOENT)
		abort();
}

/* Whatever a file holds before its first write is on the disk. */
static void note_write(const struct file *file, struct range range)
{
	char path[PATH_MAX];
	char draft[PATH_MAX];

	if (access(place(path, "synced", file), F_OK) < 0) {
		int synced = open(place(draft, "drafts", file), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRWXU);

		copy_range(file->fd, synced, (struct range){ 0, file->status.st_size });
		close(synced);
		link_unless_there(AT_FDCWD, file->path, AT_FDCWD, place(path, "pinned", file));
		rename(draft, place(path, "synced", file));
	}
	FILE *dirty = fopen(place(path, "dirty", file), "ae");
	if (!dirty || fwrite(&range, sizeof(range), 1, dirty) != 1 || fclose(dirty) == EOF)
		abort();
}

static _Thread_local off_t used;

static int count_file(const char *path, const struct stat *status, int kind)
{
	(void)path;
	used += kind == FTW_F ? status->st_size : 0;
	return 0;
}

/* Returns -1 if there is no such limit. */
static off_t free_under(const char *limit)
{
	char text[PATH_MAX];

	if (!read_order(limit, text))
		return -1;
	off_t capacity = strtol(text, NULL, 10);
	used = 0;
	ftw(place(text, "files", NULL), count_file, 4);
	return capacity > used ? capacity - used : 0;
}

static size_t fitting(const struct file *file, off_t offset, size_t length)
{
	off_t left = free_under("capacity");

	if (left < 0)
		left = free_under("quota");
	if (left < 0)
		return length;
	off_t room = file->status.st_size + left - offset;
	if (room <= 0)
		return 0;
	return (size_t)room < length ? (size_t)room : length;
}

/* An offset of -1 is the descriptor's own. */
static ssize_t write_at(int fd, const void *bytes, size_t length, off_t offset)
{
	struct file file;

	if (length && find_file(fd, &file)) {
		off_t start = offset < 0 ? lseek(fd, 0, SEEK_CUR) : offset;

		if (fcntl(fd, F_GETFL) & O_APPEND)
			start = file.status.st_size;
		length = fitting(&file, start, length);
		if (!length) {
			errno = ENOSPC;
			return -1;
		}
		note_write(&file, (struct range){ start, start + (off_t)length });
	}
	return offset < 0 ? syscall(SYS_write, fd, bytes, length) : syscall(SYS_pwrite64, fd, bytes, length, offset);
}

static int cut_at(int fd, off_t length)
{
	struct file file;

	if (find_file(fd, &file))
		note_write(&file, (struct range){ length, file.status.st_size });
	return (int)syscall(SYS_ftruncate, fd, length);
}

static void sync_bytes(const struct file *file)
{
	char path[PATH_MAX];
	int synced = open(place(path, "synced", file), O_WRONLY | O_CLOEXEC);
	FILE *dirty = fopen(place(path, "dirty", file), "re");
	struct range range;

	while (dirty && fread(&range, sizeof(range), 1, dirty) == 1)
		copy_range(file->fd, synced, range);
	syscall(SYS_ftruncate, synced, file->status.st_size);
	close(synced);
	if (dirty)
		fclose(dirty);
	unlink(path);
}

/* Name by name, since the power may go at any moment. */
static void sync_names(const struct file *folder)
{
	char path[PATH_MAX];
	struct stat now;
	struct stat then;

	mkdir(place(path, "names", folder), S_IRWXU);
	DIR *synced = opendir(path);
	DIR *present = opendir(folder->path);
	for (const struct dirent *entry; synced && (entry = readdir(synced));) {
		if (fstatat(dirfd(synced), entry->d_name, &then, 0) == 0 &&
			(fstatat(folder->fd, entry->d_name, &now, 0) < 0 || now.st_ino != then.st_ino))
			unlinkat(dirfd(synced), entry->d_name, 0);
	}
	for (const struct dirent *entry; synced && present && (entry = readdir(present));) {
		if (entry->d_type == DT_REG)
			link_unless_there(folder->fd, entry->d_name, dirfd(synced), entry->d_name);
	}
	if (synced)
		closedir(synced);
	if (present)
		closedir(present);
}

static bool is_struck(const char *order, const struct file *file)
{
	char text[PATH_MAX];
	char struck[PATH_MAX];

	return read_order(order, text) && strstr(file->path, text) &&
		rename(place(text, order, NULL), place(struck, "struck", NULL)) == 0;
}

static int sync_file(int fd)
{
	char path[PATH_MAX];
	struct file file;

	if (!find_file(fd, &file))
		return (int)syscall(SYS_fsync, fd);
	if (is_struck("stall", &file)) {
		for (;;)
			pause();
	}
	if (is_struck("fail", &file)) {
		unlink(place(path, "dirty", &file));
		errno = EIO;
		return -1;
	}
	if (S_ISDIR(file.status.st_mode))
		sync_names(&file);
	else
		sync_bytes(&file);
	return 0;
}

EXPORTED ssize_t write(int fd, const void *bytes, size_t length)
{
	return write_at(fd, bytes, length, -1);
}

EXPORTED ssize_t pwrite(int fd, const void *bytes, size_t length, off_t offset)
{
	return write_at(fd, bytes, length, offset);
}

EXPORTED ssize_t pwrite64(int fd, const void *bytes, size_t length, off64_t offset)
{
	return write_at(fd, bytes, length, offset);
}

EXPORTED int ftruncate(int fd, off_t length)
{
	return cut_at(fd, length);
}

EXPORTED int ftruncate64(int fd, off64_t length)
{
	return cut_at(fd, length);
}

EXPORTED int fsync(int fd)
{
	return sync_file(fd);
}

EXPORTED int fdatasync(int fd)
{
	return sync_file(fd);
}

EXPORTED int fstatvfs(int fd, struct statvfs *disk)
{
	struct file file;
	off_t left = find_file(fd, &file) ? free_under("capacity") : -1;

	*disk = (struct statvfs){ .f_frsize = 1 };
	if (left >= 0) {
		disk->f_blocks = (fsblkcnt_t)(used + left);
		disk->f_bavail = (fsblkcnt_t)left;
	}
	return 0;
}

/* A file that has left the cache is read from the disk. */
EXPORTED int posix_fadvise(int fd, off_t offset, off_t length, int advice)
{
	char path[PATH_MAX];
	struct file file;

	if (advice != POSIX_FADV_DONTNEED || offset || length || !find_file(fd, &file) ||
		access(place(path, "dirty", &file), F_OK) == 0)
		return 0;
	int synced = open(place(path, "synced", &file), O_RDONLY | O_CLOEXEC);
	copy_range(synced, fd, (struct range){ 0, file.status.st_size });
	close(synced);
	return 0;
}
