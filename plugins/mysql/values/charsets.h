/* charsets.h - the character sets and collations of one server */
#ifndef CHARSETS_H
#define CHARSETS_H

#include "server.h"

struct charsets;

struct charset {
	const char *name; /* utf8mb3, never utf8 */
	const char *default_collation;
	uint32_t longest; /* bytes of a character */
};

struct collation {
	const char *name; /* utf8mb3_bin, never utf8_bin */
	uint32_t id;
	const struct charset *charset;
};

/* Keeps `settings`, to connect for a conversion table when one is first needed. For one thread. */
int charsets_load(struct server *server, const struct instar_settings *settings, struct charsets **charsets,
	struct instar_error *err);
void charsets_free(struct charsets *charsets);

/* NULL if the server has none such. A name may be in any case, and may say utf8. */
const struct charset *charset_named(const struct charsets *charsets, const char *name);
const struct collation *collation_named(const struct charsets *charsets, const char *name);
const struct collation *collation_numbered(const struct charsets *charsets, uint32_t id);

/* Appends the text in UTF-8, as the server would convert it. */
int charset_decode(struct charsets *charsets, const struct charset *charset, const char *bytes, size_t length,
	struct instar_buffer *text, struct instar_error *err);

#endif
