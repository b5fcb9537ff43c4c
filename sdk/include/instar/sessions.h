/* sessions.h - a plugin's list of the sessions that it has open on its server, for inquire() in plugin.h
 *
 * Any thread may call these. */
#ifndef INSTAR_SESSIONS_H
#define INSTAR_SESSIONS_H

#include <instar/memory.h>

/* `name` tells the session from any other of any server, and has no comma. `connection` is only compared. */
void instar_sessions_add(const void *connection, const char *name);
void instar_sessions_remove(const void *connection);          /* also one that was never added */
const char *instar_sessions_list(struct instar_arena *arena); /* the names, parted by commas */

#endif
