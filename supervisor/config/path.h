/* path.h - absolute spellings of paths that need not exist yet */
#ifndef CONFIG_PATH_H
#define CONFIG_PATH_H

#include <instar/memory.h>

/* `path` from the absolute `folder`, without "." and "..". Links stay, so that a reload follows them afresh. */
char *config_path_absolute(struct instar_arena *arena, const char *folder, const char *path);

/* One spelling for all the absolute paths that lead to a file, as far as its folders exist. */
const char *config_path_resolved(struct instar_arena *arena, const char *path);

#endif
