/* log.h - one line on stderr for each thing worth knowing */
#ifndef LOG_H
#define LOG_H

#include <instar/memory.h>

enum log_level {
	LEVEL_DEBUG,
	LEVEL_INFO,
	LEVEL_WARNING, /* may pass by itself */
	LEVEL_ERROR,   /* needs somebody */
};

/* `pipeline` is NULL for what concerns the whole service. */
void log_line(enum log_level level, const char *pipeline, const char *format, ...) INSTAR_PRINTF(3);

/* In a process that the service has started: from now on, its lines are for the service to pass on. */
void log_forward(void);
/* What such a process is to have as its stderr. */
int log_descriptor_for_children(void);

/* Appends text that came from elsewhere, with its line breaks and other control characters as spaces. */
void log_put_plain(struct instar_buffer *out, const char *text);

/* Appends an error's message, detail and hint as running text. */
void log_put_error(struct instar_buffer *out, const struct instar_error *err);

#endif
