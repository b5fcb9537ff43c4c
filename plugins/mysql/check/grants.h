/* grants.h - what a session's account may do, by SHOW GRANTS */
#ifndef GRANTS_H
#define GRANTS_H

#include "schema/schema.h"

struct grant {
	const char *privilege;
	struct table_name on; /* NULL for *; a database with no table is a pattern */
	const char *grantee;  /* the user, or one of its roles */
	bool is_revoked;
};

struct grants {
	const char *user;
	const char *account; /* as GRANT takes it */
	bool has_patterns;
	bool ignores_case;
	struct grant *items;
	size_t count;
};

int grants_load(struct server *server, struct instar_arena *arena, struct grants *grants, struct instar_error *err);
/* With no table, on all of the database; with neither, on the server. */
bool grants_allow(const struct grants *grants, const char *privilege, struct table_name on);
const char *grants_statement(
	const struct grants *grants, struct instar_arena *arena, const char *privileges, struct table_name on);

#endif
