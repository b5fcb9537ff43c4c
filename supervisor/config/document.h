/* document.h - the configuration file as a tree, with aliases, merges and variables resolved */
#ifndef CONFIG_DOCUMENT_H
#define CONFIG_DOCUMENT_H

#include "config/file.h"

enum config_node_kind {
	CONFIG_NOTHING, /* no value, ~ or null */
	CONFIG_SCALAR,
	CONFIG_LIST,
	CONFIG_MAPPING,
};

struct config_entry {
	const struct config_node *key; /* a scalar; NULL in a list */
	const struct config_node *value;
};

struct config_node {
	enum config_node_kind kind;
	size_t line;
	size_t expanded_size; /* what an alias of this node counts against the limit */

	const char *text;    /* with the variables' values, so never for a message */
	const char *written; /* as the file has it */
	const char *problem; /* why `text` could not be made; an error only for whoever needs the text */
	bool quoted;

	const struct config_entry *entries;
	size_t entry_count;
};

/* The root, which is a mapping and lives in the file's scratch arena; NULL on failure. */
const struct config_node *config_document_read(struct config_file *file);

const struct config_entry *config_node_find(const struct config_node *mapping, const char *key); /* or NULL */

/* A scalar for a message: as written and in quotes, or a stand-in if it could be a URL with a password. */
const char *config_node_shown(struct config_file *file, const struct config_node *scalar);

#endif
