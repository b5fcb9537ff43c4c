/* checkup.c - what the checks of a source and of a target share */
#include "check/check.h"

#include <stdarg.h>
#include <stdio.h>

enum {
	TEXT_SIZE = 4096,
};

int checkup_start(struct checkup *checkup, struct instar_error *err)
{
	struct server *server = checkup->server;

	if (server_execute(server, "SET lock_wait_timeout = 1", err) < 0 ||
		server_query(server, "SHOW GLOBAL VARIABLES", &checkup->arena, &checkup->variables, err) < 0)
		return -1;
	return grants_load(server, &checkup->arena, &checkup->grants, err);
}

void checkup_add(struct checkup *checkup, enum instar_finding_kind kind, const char *fix, const char *format, ...)
{
	char text[TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	checkup->findings->add(checkup->findings, kind, text, fix);
}

const char *checkup_variable(const struct checkup *checkup, const char *name)
{
	return server_variable(&checkup->variables, name);
}

/* MariaDB forgets it at a restart. */
const char *checkup_setting(struct checkup *checkup, const char *name, const char *value)
{
	if (checkup->server->flavor.mariadb)
		return instar_arena_printf(
			&checkup->arena, "SET GLOBAL %s = %s /* and in the server's configuration */;", name, value);
	return instar_arena_printf(&checkup->arena, "SET PERSIST %s = %s;", name, value);
}

const char *checkup_grant(struct checkup *checkup, const char *privileges, struct table_name on)
{
	return grants_statement(&checkup->grants, &checkup->arena, privileges, on);
}
