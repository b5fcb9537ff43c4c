/* target.c - check that a target lets the user make and fill tables */
#include "check/check.h"

#include "writer/writer.h"

#include <stdlib.h>

enum {
	OLDEST_MYSQL_TARGET = 80017,
	SMALL_PACKET = 16 * 1024 * 1024,
};

static const char *const privileges[] = { "SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP", "INDEX",
	"CREATE TEMPORARY TABLES" };

static bool is_on(const struct checkup *checkup, const char *name)
{
	return server_variable_is(&checkup->variables, name, "ON");
}

static void check_privileges(struct checkup *checkup)
{
	const struct table_name database = { checkup->server->database, NULL };
	struct instar_buffer missing = { 0 };

	for (size_t i = 0; i < INSTAR_COUNT(privileges); i++) {
		if (!grants_allow(&checkup->grants, privileges[i], database))
			instar_buffer_printf(&missing, "%s%s", missing.length ? ", " : "", privileges[i]);
	}
	if (missing.length)
		checkup_add(checkup, INSTAR_FINDING_PROBLEM,
			checkup_grant(checkup, instar_buffer_text(&missing), database),
			"The user lacks privileges on database %s.", database.database);
	instar_buffer_free(&missing);
}

static bool may_override_read_only(const struct checkup *checkup)
{
	const struct flavor *flavor = &checkup->server->flavor;
	const struct table_name whole_server = { 0 };

	if (flavor->mariadb)
		return grants_allow(&checkup->grants, "READ_ONLY ADMIN", whole_server);
	return !is_on(checkup, "super_read_only") &&
		(grants_allow(&checkup->grants, "CONNECTION_ADMIN", whole_server) ||
			grants_allow(&checkup->grants, "SUPER", whole_server));
}

static void check_settings(struct checkup *checkup)
{
	const struct flavor *flavor = &checkup->server->flavor;
	const char *key_rule = flavor->mariadb ? "innodb_force_primary_key" : "sql_require_primary_key";

	if (!flavor->mariadb && flavor->version < OLDEST_MYSQL_TARGET)
		checkup_add(checkup, INSTAR_FINDING_PROBLEM, "Upgrade it.", "The server is older than MySQL 8.0.17.");
	if (is_on(checkup, "read_only") && !may_override_read_only(checkup))
		checkup_add(checkup, INSTAR_FINDING_PROBLEM, checkup_setting(checkup, "read_only", "OFF"),
			"The server is read-only.");
	if (is_on(checkup, key_rule))
		checkup_add(checkup, INSTAR_FINDING_PROBLEM, checkup_setting(checkup, key_rule, "OFF"),
			"%s is on, and rows pass through a temporary table that has no key.", key_rule);
	if (!server_variable_is(&checkup->variables, "innodb_flush_log_at_trx_commit", "1"))
		checkup_add(checkup, INSTAR_FINDING_WARNING,
			checkup_setting(checkup, "innodb_flush_log_at_trx_commit", "1"),
			"innodb_flush_log_at_trx_commit is %s, so a power cut can take rows that the journal has let go of.",
			checkup_variable(checkup, "innodb_flush_log_at_trx_commit"));
	if (strtoull(checkup_variable(checkup, "max_allowed_packet"), NULL, 10) < SMALL_PACKET)
		checkup_add(checkup, INSTAR_FINDING_WARNING, checkup_setting(checkup, "max_allowed_packet", "67108864"),
			"max_allowed_packet is %s bytes, and a larger row halts the target.",
			checkup_variable(checkup, "max_allowed_packet"));
}

int check_target(struct instar_target *target, struct instar_findings *findings, struct instar_error *err)
{
	struct checkup checkup = { .server = &instar_sql_connection_of(target)->server, .findings = findings };
	int rc = checkup_start(&checkup, err);

	if (rc == 0) {
		check_privileges(&checkup);
		check_settings(&checkup);
	}
	instar_arena_free(&checkup.arena);
	return rc;
}
