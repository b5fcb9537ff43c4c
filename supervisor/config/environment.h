/* environment.h - ${NAME} in a scalar */
#ifndef CONFIG_ENVIRONMENT_H
#define CONFIG_ENVIRONMENT_H

#include <instar/memory.h>

/* `written` with each ${NAME} replaced, once, and each $${ made ${. It gives up once the result is longer than
 * `limit`. If it cannot be done, returns `written` and sets `problem`, which holds no value. */
const char *config_expand_variables(
	struct instar_arena *arena, const char *written, size_t limit, const char **problem);

#endif
