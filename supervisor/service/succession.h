/* succession.h - give a pipeline a new configuration, and keep the workers that it does not concern */
#ifndef SUCCESSION_H
#define SUCCESSION_H

#include "service/service.h"

/* Takes `configured`, or JSON null if the pipeline is to go. It takes over once the outdated workers have ended. */
void succession_offer(struct pipeline *pipeline, json_t *configured);
bool succession_ends(const struct child *child);
/* Takes `configured`; also for a pipeline that has none yet. */
void succession_complete(struct pipeline *pipeline, json_t *configured);

/* Changes when the file of the child's plugin is replaced. */
uint64_t succession_library_stamp(const struct child *child);

/* child.c: has a child live on at another address, with its process and its timer. */
void child_move(struct child *to, struct child *from);

#endif
