/* complete.c - the commands, options, pipelines and targets that a half-typed word may become */
#include "cli/complete.h"

#include "cli/commands.h"
#include "config/config.h"
#include "config/document.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
	OFFER_WORDS,
	OFFER_FILES,
};

struct half_line {
	struct invocation invocation;
	size_t argument_count;
	enum option awaiting; /* the option whose value comes next; or OPTION_COUNT */
	const char *typed;
};

static void offer(const struct half_line *line, const char *word, const char *description)
{
	if (strncmp(word, line->typed, strlen(line->typed)) == 0)
		printf("%s%s%s\n", word, description ? "\t" : "", description ? description : "");
}

static bool may_take(const struct half_line *line, enum option option)
{
	return line->invocation.command ? commands_takes(line->invocation.command, option) : option == OPTION_CONFIG;
}

static void read_option(struct half_line *line, const char *word)
{
	const char *name = instar_same(word, "-c") ? option_table[OPTION_CONFIG].name : word;
	size_t length = strcspn(name, "=");

	for (enum option option = 0; option < OPTION_COUNT; option++) {
		const struct option_entry *entry = &option_table[option];

		if (!entry->value || !may_take(line, option) || strlen(entry->name) != length ||
			strncmp(entry->name, name, length) != 0)
			continue;
		if (name[length])
			line->invocation.options[option] = name + length + 1;
		else
			line->awaiting = option;
	}
}

static void read_word(struct half_line *line, const char *word)
{
	if (line->awaiting != OPTION_COUNT) {
		line->invocation.options[line->awaiting] = word;
		line->awaiting = OPTION_COUNT;
	} else if (word[0] == '-') {
		read_option(line, word);
	} else if (!line->invocation.command) {
		for (size_t i = 0; i < command_count; i++) {
			if (instar_same(command_table[i].name, word))
				line->invocation.command = &command_table[i];
		}
	} else if (line->argument_count++ == 0) {
		line->invocation.arguments[0] = word;
	}
}

static const struct config_node *node_under(const struct config_node *node, const char *key)
{
	const struct config_entry *entry =
		node && key && node->kind == CONFIG_MAPPING ? config_node_find(node, key) : NULL;

	return entry ? entry->value : NULL;
}

/* The file is not validated here, and the shell puts what we print on the command line unquoted. */
static bool is_plain_name(const char *name)
{
	while (isalnum((unsigned char)*name) || *name == '_' || *name == '-')
		name++;
	return !*name;
}

/* From the bare document, since the shell has none of the variables that the passwords are in. */
static void offer_configured_names(const struct half_line *line)
{
	struct instar_error err;
	struct config_file file = { .name = local_config_path(&line->invocation, &err), .err = &err };

	file.arena = &file.scratch;
	const struct config_node *names = node_under(file.name ? config_document_read(&file) : NULL, "pipelines");
	if (line->awaiting == OPTION_TARGET)
		names = node_under(node_under(names, line->invocation.arguments[0]), "targets");
	for (size_t i = 0; names && names->kind == CONFIG_MAPPING && i < names->entry_count; i++) {
		if (is_plain_name(names->entries[i].key->text))
			offer(line, names->entries[i].key->text, NULL);
	}
	instar_arena_free(&file.scratch);
}

static void offer_options(const struct half_line *line)
{
	for (enum option option = 0; option < OPTION_COUNT; option++) {
		if (may_take(line, option))
			offer(line, option_table[option].name, option_table[option].summary);
	}
	offer(line, "--help", NULL);
	if (!line->invocation.command)
		offer(line, "--version", NULL);
}

int complete_main(const char *const *words, size_t count)
{
	struct half_line line = { .awaiting = OPTION_COUNT, .typed = count ? words[count - 1] : "" };

	for (size_t i = 0; i + 1 < count; i++)
		read_word(&line, words[i]);
	const struct command_entry *command = line.invocation.command;
	if (line.awaiting == OPTION_TARGET)
		offer_configured_names(&line);
	if (line.awaiting != OPTION_COUNT)
		return instar_same(option_table[line.awaiting].value, "FILE") ? OFFER_FILES : OFFER_WORDS;
	if (line.typed[0] == '-' || (command && line.argument_count >= command->most_arguments)) {
		offer_options(&line);
	} else if (!command) {
		for (size_t i = 0; i < command_count; i++)
			offer(&line, command_table[i].name, command_table[i].summary);
	} else if (line.argument_count == 0 && strstr(command->usage, "PIPELINE")) {
		offer_configured_names(&line);
	}
	return OFFER_WORDS;
}
