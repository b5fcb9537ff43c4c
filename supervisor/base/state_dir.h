/* state_dir.h - the state directory as a whole */
#ifndef STATE_DIR_H
#define STATE_DIR_H

#include <instar/error.h>

/* Takes the service's lock for as long as this process lives. Returns 1, or 0 if another has it. */
int state_dir_lock(const char *state_dir, struct instar_error *err);
/* Deletes a pipeline's folder, which is whole or gone at any moment. */
int state_dir_discard(const char *state_dir, const char *pipeline, struct instar_error *err);

#endif
