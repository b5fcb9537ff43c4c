/* log.c - check that a source writes a binary log with every change, keeps it, and lets the user read it */
#include "check/check.h"

#include "reader/source.h"

#include <stdlib.h>

enum {
	SECONDS_AN_HOUR = 3600,
	SHORT_RETENTION_SECONDS = 3 * 24 * SECONDS_AN_HOUR, /* an outage may last a weekend */
};

static const struct table_name whole_server = { 0 };

static bool is_set_to(const struct checkup *checkup, const char *name, const char *value)
{
	return server_variable_is(&checkup->variables, name, value);
}

static void check_format(struct checkup *checkup)
{
	bool whole_rows = checkup->options->whole_rows;
	const char *image = checkup_variable(checkup, "binlog_row_image");
	const char *fix = checkup_setting(checkup, "binlog_row_image", "'FULL'");

	if (!is_set_to(checkup, "log_bin", "ON"))
		checkup_add(checkup, INSTAR_FINDING_PROBLEM,
			"Put log_bin in the server's configuration, and restart it.",
			"The server writes no binary log.");
	if (!is_set_to(checkup, "binlog_format", "ROW"))
		checkup_add(checkup, INSTAR_FINDING_PROBLEM, checkup_setting(checkup, "binlog_format", "'ROW'"),
			"binlog_format is %s, and must be ROW. Applications must then connect again.",
			checkup_variable(checkup, "binlog_format"));
	if (!requirements_takes_images(&checkup->variables, whole_rows))
		checkup_add(checkup, INSTAR_FINDING_PROBLEM, fix, "binlog_row_image is %s, and must be FULL, since %s.",
			image, whole_rows ? "a target needs whole rows" : "binlog_row_value_options is set");
	else if (!is_set_to(checkup, "binlog_row_image", "FULL"))
		checkup_add(checkup, INSTAR_FINDING_WARNING, fix,
			"binlog_row_image is %s, so a row that lacks a value can have its table copied again.", image);
}

static void check_retention(struct checkup *checkup)
{
	long seconds = strtol(checkup_variable(checkup, "binlog_expire_logs_seconds"), NULL, 10);

	if (!seconds)
		seconds = strtol(checkup_variable(checkup, "expire_logs_days"), NULL, 10) * 24 * SECONDS_AN_HOUR;
	if (seconds && seconds < SHORT_RETENTION_SECONDS && !is_set_to(checkup, "binlog_expire_logs_auto_purge", "OFF"))
		checkup_add(checkup, INSTAR_FINDING_WARNING,
			*checkup_variable(checkup, "binlog_expire_logs_seconds")
				? checkup_setting(checkup, "binlog_expire_logs_seconds", "604800")
				: checkup_setting(checkup, "expire_logs_days", "7"),
			"The server keeps its binary log for %.3g hours. If instar is down for longer, every table must be copied again.",
			(double)seconds / SECONDS_AN_HOUR);
	if (!is_set_to(checkup, "sync_binlog", "1"))
		checkup_add(checkup, INSTAR_FINDING_WARNING, checkup_setting(checkup, "sync_binlog", "1"),
			"sync_binlog is %s, so a power cut can take the log's end, and every table must then be copied again.",
			checkup_variable(checkup, "sync_binlog"));
	if (!checkup->server->flavor.mariadb && !is_set_to(checkup, "gtid_mode", "ON"))
		checkup_add(checkup, INSTAR_FINDING_WARNING,
			"If the server has replicas, run them all with gtid_mode = ON.",
			"gtid_mode is %s, so after a failover every table must be copied again.",
			checkup_variable(checkup, "gtid_mode"));
}

/* The privileges for these have had several names, so the server is asked. */
static int check_status(struct checkup *checkup, struct instar_error *err)
{
	struct server *server = checkup->server;
	bool needs_client = false;

	if (place_query_status(server, &checkup->arena, &checkup->log_status, err) < 0) {
		needs_client = server_has_refused(server);
		if (!needs_client && mysql_errno(server->mysql))
			return -1;
	}
	int is_replica = requirements_logs_replicated(&checkup->variables) ? 0 : requirements_is_replica(server, err);
	if (is_replica < 0 && !server_has_refused(server))
		return -1;
	if (needs_client)
		checkup_add(checkup, INSTAR_FINDING_PROBLEM, checkup_grant(checkup, "REPLICATION CLIENT", whole_server),
			"The user may not ask where the binary log ends.");
	if (is_replica < 0 && server->flavor.mariadb)
		checkup_add(checkup, INSTAR_FINDING_PROBLEM, checkup_grant(checkup, "SLAVE MONITOR", whole_server),
			"The user may not ask whether the server is a replica.");
	if (is_replica > 0)
		checkup_add(checkup, INSTAR_FINDING_PROBLEM,
			"Name its primary in \"url\", or start it with log_slave_updates.",
			"The server is a replica that does not log what it replicates.");
	if (requirements_has_filter(&checkup->log_status))
		checkup_add(checkup, INSTAR_FINDING_WARNING, "Start it without binlog_do_db and binlog_ignore_db.",
			"The server filters its log by database: a schema change is missed if its session uses one that is left out.");
	return 0;
}

/* As the copier asks, by whether the query finds its own lock. */
static int check_commit_watch(struct checkup *checkup, struct instar_error *err)
{
	const struct table_name locks = { "performance_schema", "metadata_locks" };
	struct server_rows rows;

	if (checkup->server->flavor.mariadb)
		return 0;
	int rc = server_query(checkup->server,
		"SELECT 1 FROM performance_schema.metadata_locks WHERE object_name = 'metadata_locks' LIMIT 1",
		&checkup->arena, &rows, err);
	if (rc < 0 && !server_has_refused(checkup->server))
		return -1;
	checkup->locks_every_chunk = !rows.row_count;
	if (checkup->locks_every_chunk)
		checkup_add(checkup, INSTAR_FINDING_WARNING,
			rc < 0 ? checkup_grant(checkup, "SELECT", locks)
			       : "Run the server with performance_schema, and its instrument wait/lock/metadata/sql/mdl.",
			"Without performance_schema.metadata_locks, each chunk of a copy locks its table for a moment.");
	return 0;
}

int check_log(struct checkup *checkup, struct instar_error *err)
{
	check_format(checkup);
	if (is_set_to(checkup, "server_id", "0"))
		checkup_add(checkup, INSTAR_FINDING_PROBLEM, checkup_setting(checkup, "server_id", "1"),
			"server_id is 0, and such a server sends its log to nobody.");
	if (!grants_allow(&checkup->grants, "REPLICATION SLAVE", whole_server))
		checkup_add(checkup, INSTAR_FINDING_PROBLEM, checkup_grant(checkup, "REPLICATION SLAVE", whole_server),
			"The user may not read the binary log.");
	check_retention(checkup);
	return check_status(checkup, err) < 0 ? -1 : check_commit_watch(checkup, err);
}
