/* plan.h - `instar plan`: what each target would do if a migration ran on the source
 *
 * There is no second planner. The source's plugin rehearses the migration, and its changes are added to a private copy
 * of the schema history. The writer's own code then meets them, with stand-ins for the supervisor and the target. */
#ifndef PLAN_H
#define PLAN_H

#include "plan/report.h"
#include "plan/stand_in.h"
#include "writer/writer.h"

struct plan {
	struct errand *errand;
	struct loaded_plugin source;
	struct history history;   /* the private copy */
	uint64_t last_read;       /* the last change that the pipeline's reader has recorded, or 0 */
	uint64_t last_real;       /* the last change that is not the migration's */
	struct catalog today;     /* the source's tables before the migration */
	struct instar_map causes; /* of json_t: the report's statement for each of the migration's changes */
	json_t *report;           /* as `--json` prints it */
};

/* plan.c */
enum status plan_migration(struct errand *errand);
enum status serve_plan(struct request *request);

/* rehearse.c */
/* Fills in the history, and the report's statements. */
int rehearse_migration(struct plan *plan, const char *script, struct instar_error *err);

/* pairing.c: a rehearsal's ids are its own, and are paired by name with those of the history */
struct pairing {
	struct instar_map tables; /* of struct table_pair, by the rehearsal's id */
	json_t *known;            /* the history's id for each name that is not yet paired */
	json_t *spellings;        /* the history's identity of a type, or definitions, for each of the rehearsal's */
	struct history *history;
	uint64_t last_new_id;
	struct instar_arena arena;
};

void pairing_open(struct pairing *pairing, struct history *history, const struct catalog *catalog);
void pairing_close(struct pairing *pairing);
/* Gives the change the ids that the stream would. Tables are found by name only if `is_of_today`. */
int pairing_translate(struct pairing *pairing, struct instar_arena *arena, const struct catalog *catalog,
	bool is_of_today, struct instar_table_change *change, struct instar_error *err);

/* rules.c */
int rules_audit(struct plan *plan, struct instar_error *err);

/* trial.c: one target's writer on its way through the history */
struct trial {
	struct worker worker; /* first: answers_give() is handed this alone */
	struct plan *plan;
	struct stand_in stand_in;
	struct writer writer;
	json_t *standing;          /* the report's outcome for what comes before the migration */
	json_t *outcome;           /* for the statement at hand, or `standing` */
	uint64_t mended;           /* a change that a policy has stopped, and that the operator is taken to apply */
	struct instar_map touched; /* of json_t: for each table, the outcome of the last statement that changed it */
};

/* `failure` is why the target could not be observed, or NULL. */
void trial_run(struct plan *plan, const struct target_config *config, const struct observed_target *observed,
	const struct instar_error *failure);

/* standing.c */
/* Returns whether the target is to be taken for an empty one. */
bool standing_note(struct trial *trial, const struct observed_target *observed, const struct instar_error *failure);
void standing_note_halt(struct trial *trial); /* one that the trial has not met, as at a row */

/* answers.c */
json_t *answers_give(struct worker *worker, const char *what, json_t *request, struct instar_error *err);

/* aftermath.c: what follows once the statements have been applied */
/* Takes every copy that the bindings want. Those of the migration are reported. */
int aftermath_copy(struct trial *trial, bool is_reported, struct instar_error *err);
/* Meets the next row of each table that the migration has changed. */
int aftermath_write(struct trial *trial, struct instar_error *err);
void aftermath_measure(struct plan *plan); /* the tables that are copied */

#endif
