/* probing.h - `reload` and `plugins` in the service: both probe libraries, and one that hangs must stall nothing */
#ifndef ADMIN_PROBING_H
#define ADMIN_PROBING_H

#include "admin/admin.h"

void probing_reload(struct service *service); /* for SIGHUP; the outcome is logged */
void probing_close(void);                     /* waits for the thread */

#endif
