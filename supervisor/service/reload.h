/* reload.h - bring the service in line with its configuration, and find the pipelines that it has left behind */
#ifndef RELOAD_H
#define RELOAD_H

#include "service/service.h"

/* At the start and at each reload. On failure nothing has changed. */
int reload_apply(struct service *service, const struct config *config, struct instar_error *err);
/* Ends a reload, and logs how. `config` is NULL if the file could not be read, and `err` then says why. */
int reload_take(struct service *service, const struct config *config, struct instar_error *err);
bool reload_has_failed(void); /* the last one */

/* stored.c */
/* The pipelines that have a history in the state directory, which is the working folder; sorted. */
struct instar_names stored_pipelines(struct instar_arena *arena);
bool stored_is_gone(const char *path);
/* Halts a pipeline whose folder has been deleted: its reader would confirm what no file holds. */
void stored_check(struct pipeline *pipeline);
/* The names of those that the service does not run, or is about to let go. */
json_t *stored_abandoned(const struct service *service);
void stored_put_warning(struct instar_buffer *text, const char *abandoned);

#endif
