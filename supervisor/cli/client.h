/* client.h - a command's answer: from the service, or where that is down from its state directory */
#ifndef CLIENT_H
#define CLIENT_H

#include "cli/commands.h"

struct answer {
	enum status status; /* STATUS_PENDING if there was nobody to give one */
	bool is_from_state;
	struct instar_buffer output;
	struct instar_buffer complaint; /* for any status but STATUS_DONE */
};

/* client.c */
struct answer client_ask(const char *state_dir, const struct invocation *invocation, int64_t deadline);
enum status client_print(struct answer *answer); /* and forgets it; returns the exit status */
void client_forget(struct answer *answer);

/* offline.c */
bool offline_can_answer(const struct command_entry *command);
/* In the state directory as the working folder. STATUS_PENDING if no pipeline has ever run there. */
enum status offline_answer(const struct invocation *invocation, struct instar_buffer *output, struct instar_error *err);

/* watch.c */
/* `status`, once or with --watch until it is ended, in the form that suits stdout. */
enum status watch_status(const char *state_dir, const struct invocation *invocation);

#endif
