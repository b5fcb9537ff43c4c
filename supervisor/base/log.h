/* log.h - one line on stderr for each thing worth knowing */
#ifndef LOG_H
#define LOG_H

#include <instar/memory.h>

void log_line(const char *format, ...) INSTAR_PRINTF(1);

/* Appends text that came from elsewhere, with its line breaks and other control characters as spaces. */
void log_put_plain(struct instar_buffer *out, const char *text);

/* Appends an error's message, detail and hint as running text. */
void log_put_error(struct instar_buffer *out, const struct instar_error *err);

#endif
