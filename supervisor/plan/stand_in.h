/* stand_in.h - a target that takes every plan, and alters nothing */
#ifndef PLAN_STAND_IN_H
#define PLAN_STAND_IN_H

#include "errand/errand.h"

struct stand_in {
	const struct instar_writer *plugin;
	const struct instar_target *typed_for; /* for type_for(); NULL if the target cannot be reached */
	struct instar_target *real;            /* NULL to stand in for an empty one */
	/* Each has "notes", "tables" that differ from the real ones, and the "sql" and "events" that it was given. */
	json_t *flushed;
	json_t *pending;
};

static inline struct stand_in *stand_in_of(struct instar_target *target)
{
	return (struct stand_in *)target;
}

/* stand_in.c */
/* `writer` gets the callbacks, for which the stand-in itself is the target. */
void stand_in_open(
	struct stand_in *stand_in, const struct observed_target *observed, bool is_empty, struct instar_writer *writer);
void stand_in_close(struct stand_in *stand_in);
/* Moves what has been flushed of "sql" and "events" to the outcome; with NULL, forgets it. */
void stand_in_tell(struct stand_in *stand_in, json_t *outcome);

/* overlay.c */
int overlay_describe(struct instar_target *target, struct instar_arena *arena, const char *namespace, const char *name,
	struct instar_target_table **table, struct instar_error *err);
int overlay_has_rows(struct instar_target *target, const struct instar_target_table *table, struct instar_error *err);
int overlay_take_step(struct stand_in *stand_in, const struct instar_step *step, struct instar_error *err);
int overlay_follow_binding(struct stand_in *stand_in, const struct instar_binding *binding, struct instar_error *err);

#endif
