/* stand_in.h - a server that has one empty database and a few character sets, and that takes no connection */
#ifndef FUZZ_STAND_IN_H
#define FUZZ_STAND_IN_H

#include "fuzz.h"
#include "host.h"
#include "reader/source.h"

#define STAND_IN_DATABASE "shop"

extern const struct instar_source_options stand_in_options;

/* By these letters: m, MariaDB; n, a newer version; l and L, lower_case_table_names of 1 and 2. */
void stand_in_choose(const char *letters);
struct instar_source *stand_in_open(const struct instar_host *host);

#endif
