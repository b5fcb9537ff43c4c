/* login.h - where to connect and as whom, from all the settings that say so */
#ifndef LOGIN_H
#define LOGIN_H

#include "url.h"

#include <instar/plugin.h>

/* Files are read anew each time, so a password can change with no reload. The mode of TLS is settled. */
int login_resolve(const struct instar_settings *settings, struct instar_arena *arena, struct url *login,
	struct instar_error *err);

#endif
