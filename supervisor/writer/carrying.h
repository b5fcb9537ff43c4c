/* carrying.h - keep the values of the columns that a resync makes anew only to put them in order */
#ifndef CARRYING_H
#define CARRYING_H

#include "writer/writer.h"

/* Gives the target a spare column for each of those in the job's draft, and starts `plan` with filling them. The rest
 * of the plan is to go on from the new `*from`. If `may_commit`, the lock for adding them is let go of first. */
int carrying_prepare(struct writer *writer, const struct table_job *job, bool may_commit,
	const struct instar_target_table **from, struct instar_plan *plan, struct instar_error *err);

#endif
