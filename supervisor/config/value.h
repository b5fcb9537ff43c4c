/* value.h - a node as the value of the setting `name`
 *
 * Results live in the arena of the configuration. */
#ifndef CONFIG_VALUE_H
#define CONFIG_VALUE_H

#include "config/document.h"
#include "config/quantity.h"

#include <instar/model.h>

/* These two never show the value, so they serve for secrets. Only the first accepts "". */
int config_value_any_text(
	struct config_file *file, const char *name, const struct config_node *node, const char **text);
int config_value_text(struct config_file *file, const char *name, const struct config_node *node, const char **text);

int config_value_path(struct config_file *file, const char *name, const struct config_node *node, const char **path);

/* These ignore letter case and the spaces around the value. */
int config_value_flag(struct config_file *file, const char *name, const struct config_node *node, bool *flag);
int config_value_choice(struct config_file *file, const char *name, const struct config_node *node,
	const struct instar_names *choices, unsigned *index);
int config_value_quantity(struct config_file *file, const char *name, const struct config_node *node,
	const struct config_measure *measure, uint64_t *quantity);

/* A single value is a list of one, and no value a list of none. */
int config_value_list(
	struct config_file *file, const char *name, const struct config_node *node, struct instar_names *list);

/* Checks that the node is a mapping, or has no value and so no entries, and that its keys have their text. */
int config_value_mapping(struct config_file *file, const char *name, const struct config_node *node);

/* Choices from an array that ends with NULL. */
struct instar_names config_choices(const char *const *choices);

#endif
