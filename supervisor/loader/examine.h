/* examine.h - loader_open() for a caller that names the library itself */
#ifndef LOADER_EXAMINE_H
#define LOADER_EXAMINE_H

#include "loader/loader.h"

/* The message speaks of the library as "it". */
int loader_examine(const char *library, struct loaded_plugin *loaded, struct instar_error *err);

#endif
