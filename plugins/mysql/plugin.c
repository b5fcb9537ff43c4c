/* plugin.c - the mysql connector */
#include "column_type.h"
#include "server.h"

const struct instar_setting server_settings[] = {
	{ .name = "url", .kind = INSTAR_SETTING_SECRET, .required = true },
	{ .name = "password_file", .kind = INSTAR_SETTING_PATH },
	{ .name = "option_file", .kind = INSTAR_SETTING_PATH },
	{ 0 },
};

static bool sample_type(struct instar_arena *arena, size_t index, struct instar_type *type)
{
	static const char *const samples[] = { "tinyint", "tinyint unsigned", "smallint", "smallint unsigned",
		"mediumint", "int", "int unsigned", "bigint", "bigint unsigned", "decimal(10,0)", "decimal(20,2)",
		"float", "double", "bit(4)", "date", "time(6)", "datetime(6)", "timestamp(6)", "year", "char(20)",
		"varchar(20)", "text", "mediumtext", "longtext", "enum('small','large')", "set('red','blue')",
		"binary(16)", "varbinary(20)", "blob", "json", "geometry", "uuid", "inet6" };
	struct column_type parsed;

	if (index >= INSTAR_COUNT(samples) || !column_type_parse(arena, samples[index], &parsed))
		return false;
	*type = column_type_to_model(arena, &parsed);
	return true;
}

const struct instar_plugin instar_plugin = {
	.size = sizeof(instar_plugin),
	.abi_version = INSTAR_ABI_VERSION,
	.name = "mysql",
	.summary = "MariaDB 10.5 and later, MySQL 8.0 and later",
	.reader = &binlog_reader,
	.writer = &dialect_writer,
	.sample_type = sample_type,
	.inquire = server_inquire,
};
