/* watchdog.h - workers that freeze, stall or keep crashing */
#ifndef WATCHDOG_H
#define WATCHDOG_H

#include "service/service.h"

void watchdog_note_start(struct child *child);
void watchdog_note_request(struct child *child);
void watchdog_note_stall(struct child *child); /* its own sentinel has given up */
/* Of a process that has not said why. Sets the child's trouble. */
void watchdog_note_death(struct child *child, int wait_status);

json_t *watchdog_take_pulse(struct child *child, json_t *facts, struct instar_error *err);
void watchdog_set_waiting(struct child *child, const char *text); /* or NULL */

void watchdog_tick(struct pipeline *pipeline); /* once a second */

#endif
