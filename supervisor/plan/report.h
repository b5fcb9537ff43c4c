/* report.h - a plan's report, which is the JSON that docs/plan.md describes */
#ifndef PLAN_REPORT_H
#define PLAN_REPORT_H

#include "config/config.h"

/* report.c */
json_t *report_object(json_t *parent, const char *key); /* the member, which is made if need be */
json_t *report_list(json_t *parent, const char *key);
void report_add(json_t *parent, const char *key, const char *format, ...) INSTAR_PRINTF(3); /* to that list */
void report_add_error(json_t *parent, const char *key, const struct instar_error *err);
void report_add_halt(json_t *parent, bool quiesces, enum halt_scope scope, const struct instar_error *err);
/* Appends the table, and what a user would say has changed in it; nothing if nothing has. */
void report_add_change(json_t *parent, const char *key, const struct instar_table_change *change);
size_t report_count(const json_t *report, const char *key); /* "halts" or "doubts", wherever they are */

/* text.c */
void text_of_plan(struct instar_buffer *text, const json_t *report);

#endif
