/* verify.h - the supervisor's part in `verify`
 *
 * A pipeline's `verification` has a course for each target that takes part: its `order`, the writer's `answer` to
 * that, and its share of the `report`. */
#ifndef VERIFY_H
#define VERIFY_H

#include "admin/admin.h"

/* command.c */
enum status serve_verify(struct request *request);

/* course.c: one target's way through its tables */
json_t *course_start(uint64_t table_id); /* with 0, for all tables */
/* Takes the writer's answer out of its facts. Returns its order, or NULL. */
json_t *course_exchange(const struct child *writer, json_t *facts);
/* Moves on as far as the writer has. `goal` is the batch that it must pass before it compares, or 0 until known. */
void course_advance(json_t *course, struct child *writer, uint64_t goal, bool repairs);
bool course_is_over(const json_t *course);
void course_fail(json_t *course, const char *reason);

/* summary.c */
void summary_render(struct instar_buffer *text, const json_t *report);
size_t summary_count(const json_t *target, const char *state); /* its tables in that state */

#endif
