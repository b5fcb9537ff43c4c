/* value.c - check a node against the type that a setting has, and convert it */
#include "config/value.h"

#include "config/path.h"
#include "config/spelling.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

static int check_scalar(struct config_file *file, const char *name, const struct config_node *node)
{
	if (node->kind == CONFIG_NOTHING)
		return config_fail(file, node->line, "%s has no value", name);
	if (node->kind != CONFIG_SCALAR)
		return config_fail(file, node->line, "%s must be a single value, not a %s", name,
			node->kind == CONFIG_LIST ? "list" : "mapping");
	if (node->problem)
		return config_fail(file, node->line, "%s", node->problem);
	return 0;
}

/* The text without the spaces around it; NULL on failure. */
static const char *word_of(struct config_file *file, const char *name, const struct config_node *node)
{
	if (check_scalar(file, name, node) < 0)
		return NULL;
	const char *start = node->text;
	while (isspace((unsigned char)*start))
		start++;
	size_t length = strlen(start);
	while (length && isspace((unsigned char)start[length - 1]))
		length--;
	return instar_arena_bytes(&file->scratch, start, length);
}

int config_value_any_text(struct config_file *file, const char *name, const struct config_node *node, const char **text)
{
	if (check_scalar(file, name, node) < 0)
		return -1;
	*text = instar_arena_text(file->arena, node->text);
	return 0;
}

int config_value_text(struct config_file *file, const char *name, const struct config_node *node, const char **text)
{
	const char *word = word_of(file, name, node);

	if (!word)
		return -1;
	if (!*word)
		return config_fail(file, node->line, "%s is empty", name);
	return config_value_any_text(file, name, node, text);
}

int config_value_path(struct config_file *file, const char *name, const struct config_node *node, const char **path)
{
	const char *word = word_of(file, name, node);

	if (!word)
		return -1;
	if (!*word)
		return config_fail(file, node->line, "%s is empty", name);
	if (strncmp(word, "~/", 2) == 0)
		return config_fail(
			file, node->line, "%s starts with ~, which only a shell expands; write ${HOME}", name);
	if (strlen(word) >= PATH_MAX)
		return config_fail(file, node->line, "%s is too long for a path", name);
	*path = config_path_absolute(file->arena, file->folder, word);
	/* Paths reach the workers as JSON. */
	if (!config_is_utf8(*path))
		return config_fail(file, node->line, "%s is in a folder whose name is not UTF-8", name);
	return 0;
}

static bool find_word(const char *word, const struct instar_names *words, unsigned *index)
{
	for (unsigned i = 0; i < words->count; i++) {
		if (strcasecmp(word, words->items[i]) == 0) {
			*index = i;
			return true;
		}
	}
	return false;
}

int config_value_flag(struct config_file *file, const char *name, const struct config_node *node, bool *flag)
{
	static const char *const pairs[] = { "false", "true", "no", "yes", "off", "on", "0", "1", NULL };
	struct instar_names spellings = config_choices(pairs);
	const char *word = word_of(file, name, node);
	unsigned index;

	if (!word)
		return -1;
	if (!find_word(word, &spellings, &index))
		return config_fail(
			file, node->line, "%s must be true or false, not %s", name, config_node_shown(file, node));
	*flag = index % 2 == 1;
	return 0;
}

int config_value_choice(struct config_file *file, const char *name, const struct config_node *node,
	const struct instar_names *choices, unsigned *index)
{
	const char *word = word_of(file, name, node);

	if (!word)
		return -1;
	if (find_word(word, choices, index))
		return 0;
	return config_fail(file, node->line, "%s cannot be %s; %s", name, config_node_shown(file, node),
		config_spelling_advice(&file->scratch, word, choices));
}

int config_value_quantity(struct config_file *file, const char *name, const struct config_node *node,
	const struct config_measure *measure, uint64_t *quantity)
{
	const char *word = word_of(file, name, node);

	if (!word)
		return -1;
	if (!config_parse_quantity(measure, word, quantity))
		return config_fail(file, node->line, "%s must be %s, not %s", name, measure->description,
			config_node_shown(file, node));
	if (*quantity > INT64_MAX)
		return config_fail(file, node->line, "%s is too large", name);
	return 0;
}

int config_value_list(
	struct config_file *file, const char *name, const struct config_node *node, struct instar_names *list)
{
	bool single = node->kind == CONFIG_SCALAR;

	if (node->kind == CONFIG_MAPPING)
		return config_fail(file, node->line, "%s must be a list, not a mapping", name);
	/* As one name it would match nothing, and what was to be left out would be replicated. */
	if (single && strchr(node->text, ',')) {
		config_fail(file, node->line, "%s is one value with a comma in it; write a list as [a, b]", name);
		return instar_hint(file->err, "For a name that has a comma, write [\"a,b\"].");
	}
	const char *item_name = single ? name : instar_arena_printf(&file->scratch, "an item of %s", name);
	list->count = single ? 1 : node->entry_count;
	list->items = INSTAR_NEW(file->arena, const char *, list->count);
	for (size_t i = 0; i < list->count; i++) {
		if (config_value_text(file, item_name, single ? node : node->entries[i].value, &list->items[i]) < 0)
			return -1;
	}
	return 0;
}

int config_value_mapping(struct config_file *file, const char *name, const struct config_node *node)
{
	if (node->kind != CONFIG_MAPPING && node->kind != CONFIG_NOTHING)
		return config_fail(file, node->line, "%s must be a mapping of \"key: value\", not a %s", name,
			node->kind == CONFIG_LIST ? "list" : "single value");
	for (size_t i = 0; i < node->entry_count; i++) {
		const struct config_node *key = node->entries[i].key;

		if (key->problem)
			return config_fail(file, key->line, "%s", key->problem);
		if (!*key->text)
			return config_fail(file, key->line, "a key of %s is empty", name);
	}
	return 0;
}

struct instar_names config_choices(const char *const *choices)
{
	struct instar_names names = { (const char **)choices, 0 };

	while (choices[names.count])
		names.count++;
	return names;
}
