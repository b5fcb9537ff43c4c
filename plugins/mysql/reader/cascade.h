/* cascade.h - tell the host what InnoDB's foreign keys do to child rows, which the binary log leaves out
 *
 * The copier must honour a chunk request's `exact`, also against writers that reach the table only by a cascade. */
#ifndef CASCADE_H
#define CASCADE_H

#include "schema/schema.h"

struct cascades;

/* Keeps `schema`, and a copy of `host`. The host must have heard of each schema change before the next call. */
struct cascades *cascades_new(const struct schema *schema, const struct instar_host *host);
void cascades_free(struct cascades *cascades);

/* Whether its rows must be decoded even if it is not selected. */
bool cascades_start_at(struct cascades *cascades, const struct schema_table *table);
/* For each update and delete, just before the row goes to the host. Values are in the order of the instar_table. */
int cascades_follow(struct cascades *cascades, const struct schema_table *table, const struct instar_row *row,
	struct instar_error *err);

#endif
