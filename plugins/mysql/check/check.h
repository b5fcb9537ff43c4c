/* check.h - all that would keep a source or a target from working, each with its fix
 *
 * A fix that ends with a semicolon is a statement. */
#ifndef CHECK_H
#define CHECK_H

#include "check/grants.h"

#include <instar/writer.h>

struct checkup {
	struct server *server;
	struct instar_findings *findings;
	struct instar_arena arena;
	struct server_rows variables; /* the global ones */
	struct grants grants;

	/* Of a source. */
	const struct instar_source_options *options;
	struct server_rows log_status; /* no row if it cannot be read */
	bool locks_every_chunk;
};

/* checkup.c */
int checkup_start(struct checkup *checkup, struct instar_error *err);
void checkup_add(struct checkup *checkup, enum instar_finding_kind kind, const char *fix, const char *format, ...)
	INSTAR_PRINTF(4);
const char *checkup_variable(const struct checkup *checkup, const char *name);
const char *checkup_setting(struct checkup *checkup, const char *name, const char *value); /* the statement */
const char *checkup_grant(struct checkup *checkup, const char *privileges, struct table_name on);

/* source.c */
int check_source(
	const struct instar_source_options *options, struct instar_findings *findings, struct instar_error *err);
int check_source_script(
	const struct instar_source_options *options, struct instar_buffer *script, struct instar_error *err);

/* log.c */
int check_log(struct checkup *checkup, struct instar_error *err);

/* tables.c */
int check_tables(struct checkup *checkup, struct instar_error *err);

/* costs.c */
void check_costs(struct checkup *checkup, const struct schema *schema);
bool check_is_cascaded(const struct schema_table *table);
bool check_selects(const struct checkup *checkup, struct table_name name);

/* target.c */
int check_target(struct instar_target *target, struct instar_findings *findings, struct instar_error *err);

#endif
