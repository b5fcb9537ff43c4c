/* section.c - check a mapping's keys against a table of settings, and fill in the values and defaults */
#include "config/section.h"

#include "config/spelling.h"

#include <string.h>

struct config_section config_section_at(
	const struct config_entry *entry, const char *title, const struct config_setting *settings)
{
	return (struct config_section){
		.title = title,
		.line = entry->key->line,
		.node = entry->value,
		.settings = settings,
	};
}

int config_fail_missing(struct config_file *file, const struct config_section *section, const char *key)
{
	return config_fail(file, section->line, "%s needs \"%s\"", section->title, key);
}

int config_fail_unknown(struct config_file *file, const struct config_section *section, const struct config_node *key,
	const struct instar_names *valid)
{
	return config_fail(file, key->line, "unknown key %s in %s; %s", config_node_shown(file, key), section->title,
		config_spelling_advice(&file->scratch, key->text, valid));
}

static struct instar_names valid_keys(struct instar_arena *arena, const struct config_section *section)
{
	size_t own_count = 0;
	size_t plugin_count = 0;

	while (section->settings[own_count].name)
		own_count++;
	while (section->plugin_settings && section->plugin_settings[plugin_count].name)
		plugin_count++;
	struct instar_names keys = { INSTAR_NEW(arena, const char *, own_count + plugin_count), 0 };
	for (size_t i = 0; i < plugin_count; i++)
		keys.items[keys.count++] = section->plugin_settings[i].name;
	for (size_t i = 0; i < own_count; i++)
		keys.items[keys.count++] = section->settings[i].name;
	return keys;
}

static int check_keys(struct config_file *file, const struct config_section *section)
{
	struct instar_names valid = valid_keys(&file->scratch, section);
	const char *prefix = section->free_prefix;

	for (size_t i = 0; i < section->node->entry_count; i++) {
		const struct config_node *key = section->node->entries[i].key;

		if (instar_names_contain(&valid, key->text) ||
			(prefix && strncmp(key->text, prefix, strlen(prefix)) == 0))
			continue;
		return config_fail_unknown(file, section, key, &valid);
	}
	return 0;
}

const struct config_node *config_section_value(
	struct config_file *file, const struct config_section *section, const char *key, const char *fallback)
{
	const struct config_entry *entry = config_node_find(section->node, key);

	if (entry)
		return entry->value;
	if (!fallback)
		return NULL;
	struct config_node *node = INSTAR_NEW(&file->scratch, struct config_node, 1);
	node->kind = CONFIG_SCALAR;
	node->line = section->line;
	node->text = fallback;
	node->written = fallback;
	return node;
}

static int read_bounded(struct config_file *file, const struct config_setting *setting, const struct config_node *node,
	const struct config_measure *measure, uint64_t *quantity)
{
	uint64_t bound;

	if (config_value_quantity(file, setting->name, node, measure, quantity) < 0)
		return -1;
	if (setting->least && config_parse_quantity(measure, setting->least, &bound) && *quantity < bound)
		return config_fail(file, node->line, "%s must be at least %s", setting->name, setting->least);
	if (setting->most && config_parse_quantity(measure, setting->most, &bound) && *quantity > bound)
		return config_fail(file, node->line, "%s must be at most %s", setting->name, setting->most);
	return 0;
}

static int read_count(
	struct config_file *file, const struct config_setting *setting, const struct config_node *node, unsigned *count)
{
	uint64_t quantity;

	if (read_bounded(file, setting, node, &config_count, &quantity) < 0)
		return -1;
	*count = (unsigned)quantity;
	return 0;
}

static int read_choice(
	struct config_file *file, const struct config_setting *setting, const struct config_node *node, unsigned *index)
{
	struct instar_names choices = config_choices(setting->choices);

	return config_value_choice(file, setting->name, node, &choices, index);
}

static int read_selection(
	struct config_file *file, const char *name, const struct config_node *node, struct instar_names *list)
{
	if (config_value_list(file, name, node, list) < 0)
		return -1;
	if (!list->count)
		return config_fail(file, node->line, "%s is empty; leave it out to select everything", name);
	return 0;
}

static int read_field(
	struct config_file *file, const struct config_setting *setting, const struct config_node *node, void *field)
{
	switch (setting->kind) {
	case SETTING_TEXT:
		return config_value_text(file, setting->name, node, field);
	case SETTING_PATH:
		return config_value_path(file, setting->name, node, field);
	case SETTING_FLAG:
		return config_value_flag(file, setting->name, node, field);
	case SETTING_CHOICE:
		return read_choice(file, setting, node, field);
	case SETTING_COUNT:
		return read_count(file, setting, node, field);
	case SETTING_SIZE:
		return read_bounded(file, setting, node, &config_size, field);
	case SETTING_DURATION:
		return read_bounded(file, setting, node, &config_duration, field);
	case SETTING_LIST:
		return config_value_list(file, setting->name, node, field);
	case SETTING_SELECTION:
		return read_selection(file, setting->name, node, field);
	case SETTING_BY_CALLER:
		break;
	}
	return 0;
}

int config_section_read(struct config_file *file, const struct config_section *section, void *fields)
{
	/* Keys come first, so that a misspelled one is not reported as missing. */
	if (config_value_mapping(file, section->title, section->node) < 0 || check_keys(file, section) < 0)
		return -1;
	for (const struct config_setting *setting = section->settings; setting->name; setting++) {
		const char *fallback = setting->choices ? setting->choices[0] : setting->fallback;
		const struct config_node *node = config_section_value(file, section, setting->name, fallback);

		if (!node && setting->required)
			return config_fail_missing(file, section, setting->name);
		if (node && read_field(file, setting, node, (char *)fields + setting->offset) < 0)
			return -1;
	}
	return 0;
}
