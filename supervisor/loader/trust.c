/* trust.c - a plugin runs with every password at hand, so only those who could replace instar may replace it
 *
 * Those are root, the user who runs instar, and the program's owner. */
#include "loader/trust.h"

#include "loader/loader.h"

#include <instar/memory.h>

#include <grp.h>
#include <libgen.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	ENTRY_BYTES = 4096
};

struct program {
	char path[PATH_MAX];
	uid_t owner;
};

/* A umask of 002 goes with a group that is named after its one user. */
static bool is_private_group(const struct stat *status)
{
	char user_text[ENTRY_BYTES];
	char group_text[ENTRY_BYTES];
	struct passwd user_entry;
	struct group group_entry;
	struct passwd *user = NULL;
	struct group *group = NULL;

	getpwuid_r(status->st_uid, &user_entry, user_text, sizeof(user_text), &user);
	getgrgid_r(status->st_gid, &group_entry, group_text, sizeof(group_text), &group);
	if (!user || !group || !instar_same(user->pw_name, group->gr_name))
		return false;
	return !group->gr_mem[0] || (!group->gr_mem[1] && instar_same(group->gr_mem[0], user->pw_name));
}

/* In a sticky folder, others can add an entry, but not replace one. */
static int check_entry(const struct program *program, const char *path, bool may_be_sticky, struct instar_error *err)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return 0;
	if (status.st_uid != 0 && status.st_uid != geteuid() && status.st_uid != program->owner)
		return instar_fail(err, INSTAR_HALT, "%s belongs to another user; run \"chown root %s\"", path, path);
	if (may_be_sticky && (status.st_mode & S_ISVTX))
		return 0;
	if ((status.st_mode & S_IWOTH) || ((status.st_mode & S_IWGRP) && !is_private_group(&status)))
		return instar_fail(err, INSTAR_HALT, "other users can write to %s; run \"chmod go-w %s\"", path, path);
	return 0;
}

static bool holds(const char *folder, const char *path)
{
	size_t length = strlen(folder);

	return instar_same(folder, "/") || (strncmp(folder, path, length) == 0 && path[length] == '/');
}

/* The way up ends at a folder that the program lies in too. */
static int check_folder_of(const struct program *program, const char *file, struct instar_error *err)
{
	char *copy = instar_strdup(file);
	char *resolved = realpath(dirname(copy), NULL);
	int rc = resolved ? check_entry(program, resolved, false, err) : 0;

	for (char *above = resolved; rc == 0 && above && !holds(above, program->path);) {
		above = dirname(above);
		if (!holds(above, program->path))
			rc = check_entry(program, above, true, err);
	}
	free(resolved);
	free(copy);
	return rc;
}

int trust_check(const char *library, struct instar_error *err)
{
	struct program program = { 0 };
	struct stat status;

	if (readlink(LOADER_OWN_PROGRAM, program.path, sizeof(program.path) - 1) > 0 &&
		stat(LOADER_OWN_PROGRAM, &status) == 0)
		program.owner = status.st_uid;
	char *file = realpath(library, NULL);
	if (!file)
		return 0;
	/* The two folders differ if the library is a link. */
	bool is_open = check_folder_of(&program, library, err) < 0 || check_folder_of(&program, file, err) < 0 ||
		check_entry(&program, file, false, err) < 0;
	free(file);
	return is_open ? -1 : 0;
}
