/* files.c - tell whether a file could be written, without touching it */
#include <instar/files.h>

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *folder_fault(const char *folder)
{
	struct stat status;

	if (stat(folder, &status) < 0)
		return strerror(errno);
	if (!S_ISDIR(status.st_mode))
		return strerror(ENOTDIR);
	return access(folder, W_OK | X_OK) < 0 ? strerror(errno) : NULL;
}

void instar_examine_file(const char *path, struct instar_findings *findings)
{
	struct instar_arena arena = { 0 };
	const char *folder = dirname(instar_arena_text(&arena, path));
	const char *fault = folder_fault(folder);

	if (fault)
		findings->add(findings, INSTAR_FINDING_PROBLEM,
			instar_arena_printf(&arena, "Nothing can be written in folder %s: %s.", folder, fault),
			"Make it a folder that the user who runs instar can write to, or set another \"path\".");
	else if (access(path, R_OK | W_OK) < 0 && errno != ENOENT)
		findings->add(findings, INSTAR_FINDING_PROBLEM,
			instar_arena_printf(&arena, "File %s cannot be written: %s.", path, strerror(errno)),
			"Give it to the user who runs instar, or set another \"path\".");
	instar_arena_free(&arena);
}
