/* notify.h - tell a service manager how the service stands, through $NOTIFY_SOCKET
 *
 * Without that variable, all of this does nothing. */
#ifndef NOTIFY_H
#define NOTIFY_H

#include <ev.h>

/* Takes the manager's variables out of the environment, so call it before any thread or child starts. */
void notify_open(struct ev_loop *loop);
void notify_close(struct ev_loop *loop);

void notify_ready(void); /* also at the end of a reload, whatever its outcome */
void notify_reloading(void);
void notify_stopping(void);
void notify_status(const char *line); /* sent only if it has changed */

#endif
