/* plugin.c - the mysql connector */
#include "server.h"

const struct instar_setting server_settings[] = {
	{ .name = "url", .kind = INSTAR_SETTING_SECRET, .required = true },
	{ 0 },
};

const struct instar_plugin instar_plugin = {
	.size = sizeof(instar_plugin),
	.abi_version = INSTAR_ABI_VERSION,
	.name = "mysql",
	.summary = "MariaDB 10.5 and later, MySQL 8.0 and later",
	.reader = &binlog_reader,
	.writer = &dialect_writer,
};
