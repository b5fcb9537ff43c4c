/* examine.h - what `check` says of privacy rules */
#ifndef PRIVACY_EXAMINE_H
#define PRIVACY_EXAMINE_H

#include "worker/worker.h"

#include "history/history.h"

/* Reports what would halt the pipeline in the rules of one target, or with NULL in those of the source. `tables` are
 * the source's as they are now; `history` is NULL if the pipeline has never run. */
int privacy_examine(const struct pipeline_config *pipeline, const struct target_config *target,
	const struct catalog *tables, struct history *history, struct instar_findings *findings,
	struct instar_error *err);

#endif
