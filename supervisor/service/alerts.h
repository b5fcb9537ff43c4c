/* alerts.h - notice what needs somebody, and tell on_halt once for each occurrence */
#ifndef ALERTS_H
#define ALERTS_H

#include "service/service.h"

/* In a pipeline's notes, since a quiesce outlasts the service: its schema change, or -1 for a command. */
#define QUIESCE_ALERTED "quiesce_alerted"

void alerts_observe(struct pipeline *pipeline, enum state state); /* after anything has happened */
bool alerts_has_retried_long(const struct child *child);

#endif
