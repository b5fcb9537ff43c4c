/* log.h - one line for each thing worth knowing
 *
 * A command writes its lines to stderr. The service diverts them to where its configuration says, and its children
 * forward theirs to it. */
#ifndef LOG_H
#define LOG_H

#include <instar/memory.h>

enum log_level {
	LEVEL_DEBUG,
	LEVEL_INFO,
	LEVEL_WARNING, /* may pass by itself */
	LEVEL_ERROR,   /* needs somebody */
};

enum {
	LONGEST_LOG_MESSAGE = 16384
};

extern const char *const log_level_names[]; /* ends with NULL */

struct log_entry {
	enum log_level level;
	const char *pipeline; /* NULL for what concerns the whole service */
	const char *message;
};

void log_line(enum log_level level, const char *pipeline, const char *format, ...) INSTAR_PRINTF(3);
void log_error(enum log_level level, const char *prefix, const struct instar_error *err);

/* In the service: has `take` get every entry, or with NULL no longer. Children's packets are to go to the socket. */
void log_divert(void (*take)(const struct log_entry *entry), int children_socket);
/* Logs what a child has sent: an entry, or whatever a library has printed. Alters `packet`. */
void log_take_packet(char *packet);
/* In a process that the service has started: from now on, its lines are for the service to pass on. */
void log_forward(void);
/* What such a process is to have as its stderr. */
int log_descriptor_for_children(void);

/* Each appends an entry, with no newline. Text has no time, since syslog adds its own. */
void log_put_text(struct instar_buffer *out, const struct log_entry *entry);
void log_put_json(struct instar_buffer *out, const struct log_entry *entry);
void log_put_time(struct instar_buffer *out); /* and a space */

/* Appends text that came from elsewhere, with its line breaks and other control characters as spaces. */
void log_put_plain(struct instar_buffer *out, const char *text);
void log_put_sentences(struct instar_buffer *out, const char *lines); /* as one line, with full stops between */

/* Appends an error's message, detail and hint as running text. */
void log_put_error(struct instar_buffer *out, const struct instar_error *err);

#endif
