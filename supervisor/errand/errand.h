/* errand.h - a command that loads plugins and talks to servers, and so is never run by the supervisor itself
 *
 * It runs in the command's own process, or in one that the service starts for it with the running configuration. */
#ifndef ERRAND_H
#define ERRAND_H

#include "cli/commands.h"
#include "history/history.h"
#include "worker/worker.h"

#include <instar/planner.h>

struct errand {
	struct instar_arena arena;
	const struct invocation *invocation;
	const struct pipeline_config *pipeline; /* with every connector's settings, and the excluded tables added */
	const char *state_dir;
	const char *folder;          /* the pipeline's, in the state directory; it may not exist */
	struct history *history;     /* only to be read; NULL if the pipeline has never run */
	const json_t *brief;         /* from the command in the service; or NULL */
	struct instar_buffer output; /* printed at the end, whatever the status */
	struct instar_error err;     /* for any status but STATUS_DONE */
};

/* errand.c */

/* Runs the invocation's errand; the caller has set `invocation` and `brief`, and frees `output`. */
enum status errand_run(struct errand *errand, const char *state_dir, const struct pipeline_config *pipeline);
int errand_main(void); /* of the process that the service starts; returns the exit status */

/* The errands themselves. */
enum status check_pipeline(struct errand *errand);
enum status counters_hand_over(struct errand *errand);
enum status remove_pipeline(struct errand *errand);

/* survey.c */

/* The tables that the source has now, with ids of their own. Returns 1, or 0 if its plugin cannot tell. */
int errand_survey_source(struct errand *errand, struct catalog *tables);

/* connectors.c */

/* Loads the source's plugin, and fills in the options for its examine(), rehearse() and the like. */
int errand_load_source(struct errand *errand, struct loaded_plugin *plugin, struct instar_source_options *options);
/* The source's tables at the end of the schema history; none if the pipeline has never run. */
int errand_load_catalog(struct errand *errand, struct catalog *catalog);

/* A target that is opened beside its writer. */
struct observed_target {
	struct loaded_plugin plugin;
	struct instar_target *target;
	struct instar_notes notes;
	struct instar_binding **bindings; /* as last committed */
	size_t binding_count;
	bool is_of_another_journal; /* its checkpoint is, and so the ids in its bindings mean nothing */
};

int errand_observe_target(struct errand *errand, const struct target_config *config, struct observed_target *observed);
void errand_leave_target(struct observed_target *observed); /* also after a failure */

#endif
