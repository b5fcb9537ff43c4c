/* file.h - the configuration file's text, and errors that point into it */
#ifndef CONFIG_FILE_H
#define CONFIG_FILE_H

#include <instar/memory.h>

/* What every step of one load shares. */
struct config_file {
	const char *name;            /* as the user gave it */
	const char *folder;          /* absolute */
	struct instar_arena *arena;  /* of the result */
	struct instar_arena scratch; /* freed when the load ends */
	struct instar_error *err;
	const char *last_key; /* a top-level key after which nothing is parsed, or NULL */
	bool is_standard_input;
};

/* Fills `text` with the content as UTF-8 without a byte order mark, and with bare newlines. */
int config_file_read(struct config_file *file, struct instar_buffer *text);
/* Likewise for another kind of file; messages call it "the `what`". */
int config_file_read_as(struct config_file *file, const char *what, size_t most_megabytes, struct instar_buffer *text);

/* "FILE:LINE: message". Returns -1. */
int config_fail(struct config_file *file, size_t line, const char *format, ...) INSTAR_PRINTF(3);

size_t config_line_at(const struct instar_buffer *text, size_t offset);
bool config_is_utf8(const char *text);

#endif
