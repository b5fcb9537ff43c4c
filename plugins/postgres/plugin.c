/* plugin.c - the postgres connector */
#include "postgres.h"

const struct instar_plugin instar_plugin = {
	.size = sizeof(instar_plugin),
	.abi_version = INSTAR_ABI_VERSION,
	.name = "postgres",
	.summary = "PostgreSQL 13 and later",
	.reader = &postgres_reader,
	.writer = &postgres_writer,
	.sample_type = pg_sample_type,
	.inquire = pg_inquire,
};
