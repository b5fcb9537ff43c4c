/* section.h - read a mapping into a struct, as a table of settings says */
#ifndef CONFIG_SECTION_H
#define CONFIG_SECTION_H

#include "config/value.h"

#include <instar/plugin.h>

/* Each kind has one type of field. */
enum config_setting_kind {
	SETTING_TEXT,      /* const char * */
	SETTING_PATH,      /* const char * */
	SETTING_FLAG,      /* bool */
	SETTING_CHOICE,    /* an enum, in the order of `choices`; the first is the default */
	SETTING_COUNT,     /* unsigned */
	SETTING_SIZE,      /* uint64_t */
	SETTING_DURATION,  /* int64_t */
	SETTING_LIST,      /* struct instar_names */
	SETTING_SELECTION, /* struct instar_names; its absence means all, so an empty one is refused */
	SETTING_BY_CALLER, /* no field */
};

/* A list of these ends with a NULL name. */
struct config_setting {
	const char *name;
	enum config_setting_kind kind;
	size_t offset;
	bool required;
	const char *fallback; /* the default, as a user would write it */
	const char *least;    /* the bounds of a quantity, likewise */
	const char *most;
	const char *const *choices; /* ends with NULL */
};

struct config_section {
	const char *title; /* for messages */
	size_t line;       /* where a missing setting is reported */
	const struct config_node *node;
	const struct config_setting *settings;
	const struct instar_setting *plugin_settings; /* keys that are valid too; or NULL */
	const char *free_prefix;                      /* of keys that are passed over; or NULL */
};

/* The section under a key. */
struct config_section config_section_at(
	const struct config_entry *entry, const char *title, const struct config_setting *settings);

/* `fields` is the struct that the offsets are into. */
int config_section_read(struct config_file *file, const struct config_section *section, void *fields);

/* The value under `key`, else `fallback` as a node, else NULL. */
const struct config_node *config_section_value(
	struct config_file *file, const struct config_section *section, const char *key, const char *fallback);

/* Both return -1. */
int config_fail_missing(struct config_file *file, const struct config_section *section, const char *key);
int config_fail_unknown(struct config_file *file, const struct config_section *section, const struct config_node *key,
	const struct instar_names *valid);

#endif
