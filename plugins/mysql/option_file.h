/* option_file.h - what a file in the form of ~/.my.cnf says about logging in */
#ifndef OPTION_FILE_H
#define OPTION_FILE_H

#include "url.h"

/* From the groups of clients; the last of two values counts. What is not given is NULL or 0. */
int option_file_read(struct instar_arena *arena, const char *path, struct url *options, struct instar_error *err);

#endif
