/* logging.h - the service's log: its own lines and its children's, to stderr, a file or syslog */
#ifndef LOGGING_H
#define LOGGING_H

#include "config/service.h"

#include <ev.h>

/* Until it is configured, all goes to stderr as text. */
int logging_open(struct ev_loop *loop, struct instar_error *err);
void logging_close(void);

/* The step that can fail: opens the log's file, if there is to be one, and else sets `fd` to -1. */
int logging_prepare(const struct service_config *config, int *fd, struct instar_error *err);
void logging_configure(const struct service_config *config, int fd); /* takes `fd` */
void logging_reopen(void);                                           /* the file that is in use, after its rotation */

uint64_t logging_dropped_lines(void);

#endif
