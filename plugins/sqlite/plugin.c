/* plugin.c - the sqlite connector: a dialect of the SQL engine */
#include "digest.h"

#include <instar/files.h>

/* A column's affinity does the converting. */
static void cast(
	struct instar_buffer *sql, const char *expression, const struct instar_target_column *column, bool exactly)
{
	(void)column;
	(void)exactly;
	instar_buffer_put(sql, expression);
}

static void same(struct instar_buffer *sql, const char *left, const char *right)
{
	instar_buffer_printf(sql, "%s IS %s", left, right);
}

static void hex(struct instar_buffer *sql, const char *expression, const struct instar_target_column *column)
{
	(void)column;
	instar_buffer_printf(sql, "hex(%s)", expression);
}

static const char *const row_id[] = { "_rowid_", NULL };

static const struct instar_dialect dialect = {
	.quote = '"',
	.begin = "BEGIN IMMEDIATE",
	.truncate = "DELETE FROM ",
	.key_type = "TEXT",
	.text_type = "TEXT",
	.now = "CURRENT_TIMESTAMP",
	.row_id = row_id,
	.filler_column = "_instar_filler",
	.literal = sqlite_literal,
	.stage = sqlite_stage_phrase,
	.cast = cast,
	.same = same,
	.run = sqlite_run,
	.query = sqlite_query,
	.describe = sqlite_describe,
	.close = sqlite_disconnect,
	.hex = hex,
	.attachments = sqlite_attachments,
	.drop_temporary = "DROP TABLE IF EXISTS temp.",
	.digest = sqlite_digest_phrase,
};

static int open_target(
	const struct instar_target_options *options, struct instar_target **target, struct instar_error *err)
{
	struct instar_sql_connection *connection;

	if (sqlite_connect(instar_setting(options->settings, "path"), options->observes, &connection, err) < 0)
		return -1;
	return instar_sql_open(&dialect, connection, options, target, err);
}

static int examine(struct instar_target *target, struct instar_findings *findings, struct instar_error *err)
{
	(void)err;
	instar_examine_file(instar_sql_connection_of(target)->path, findings);
	return 0;
}

static void render(const struct instar_plan *plan, struct instar_buffer *text)
{
	instar_sql_render(&dialect, plan, text);
}

static const struct instar_setting settings[] = {
	{ .name = "path", .kind = INSTAR_SETTING_PATH, .required = true },
	{ 0 },
};

static const struct instar_abilities abilities = {
	.engine = "sqlite",
	.atomicity = INSTAR_ATOMIC_ALL,
	.natural_case = INSTAR_CASE_PRESERVE,
	.ignores_case = true,
};

static const struct instar_writer writer = {
	.size = sizeof(writer),
	.settings = settings,
	.abilities = &abilities,
	.open = open_target,
	.type_for = sqlite_type_for,
	.render = render,
	.examine = examine,
	INSTAR_SQL_CALLBACKS,
};

const struct instar_plugin instar_plugin = {
	.size = sizeof(instar_plugin),
	.abi_version = INSTAR_ABI_VERSION,
	.name = "sqlite",
	.summary = "An SQLite file",
	.writer = &writer,
	.inquire = sqlite_inquire,
};
