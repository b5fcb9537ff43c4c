/* statement.h - keep private values out of the text of a schema change
 *
 * A default or a conversion may spell such a value, and a source may log all that was sent with the statement. */
#ifndef PRIVACY_STATEMENT_H
#define PRIVACY_STATEMENT_H

#include "worker/worker.h"

/* The statement, which may be NULL; or a comment in its place if it names a column that the source's `omit` or the
 * rules hide or hash, or may write rows. `rules` may be NULL. `entries` are the change's tables as the history has
 * them, and `catalog` has the tables before it. */
const char *statement_screened(const char *statement, const struct instar_names *omit, const struct instar_rules *rules,
	const struct catalog *catalog, const json_t *entries);

#endif
