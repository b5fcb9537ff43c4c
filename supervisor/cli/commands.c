/* commands.c - read the words of a command, and write them again */
#include "cli/commands.h"

#include <stdlib.h>
#include <string.h>

static void put_usage(struct instar_buffer *text, const struct command_entry *command)
{
	instar_buffer_printf(text, "%s%s%s%s", command->name, command->usage[0] ? " " : "", command->usage,
		commands_takes(command, OPTION_JSON) ? " [--json]" : "");
}

bool commands_takes(const struct command_entry *command, enum option option)
{
	return option == OPTION_CONFIG || (command->options & 1u << option);
}

void commands_put_help(struct instar_buffer *text)
{
	instar_buffer_put(text,
		"instar streams a database's rows to other databases and files, and follows its schema.\n\n"
		"Usage: instar COMMAND [ARGUMENTS] [-c FILE]\n\nCommands:\n");
	for (size_t i = 0; i < command_count; i++) {
		instar_buffer_put(text, "  ");
		put_usage(text, &command_table[i]);
		instar_buffer_printf(text, "\n      %s\n", command_table[i].summary);
	}
	instar_buffer_put(text, "\nOptions:\n");
	for (size_t i = 0; i < OPTION_COUNT; i++) {
		const struct option_entry *option = &option_table[i];

		instar_buffer_printf(
			text, "  %-9s %-8s  %s\n", option->name, option->value ? option->value : "", option->summary);
	}
	instar_buffer_put(text, "  --help, --version\n\nExit status:\n");
	for (int status = 0; status < STATUS_COUNT; status++)
		instar_buffer_printf(text, "  %d  %s\n", status, status_meanings[status]);
}

static int fail_usage(const struct invocation *invocation, struct instar_error *err)
{
	const struct command_entry *command = invocation->command;

	return command ? instar_hint(err, "Usage: instar %s %s", command->name, command->usage)
		       : instar_hint(err, "See: instar --help");
}

/* Two options may share a name; then it is the one that the command takes. OPTION_COUNT if there is none. */
static enum option find_option(const struct command_entry *command, const char *word, size_t length)
{
	enum option found = OPTION_COUNT;

	for (enum option option = 0; option < OPTION_COUNT; option++) {
		const char *name = option_table[option].name;

		if (strlen(name) == length && strncmp(name, word, length) == 0 &&
			(found == OPTION_COUNT || (command && commands_takes(command, option))))
			found = option;
	}
	return found;
}

/* Returns how many words it has used, or -1. */
static int parse_option(const char *const *words, size_t count, struct invocation *invocation, struct instar_error *err)
{
	const char *word = instar_same(words[0], "-c") ? option_table[OPTION_CONFIG].name : words[0];
	size_t length = strcspn(word, "=");
	enum option found = find_option(invocation->command, word, length);

	if (found == OPTION_COUNT)
		return instar_fail(err, INSTAR_HALT, "unknown option %s", words[0]);
	if (!option_table[found].value && word[length])
		return instar_fail(err, INSTAR_HALT, "%s takes no value", option_table[found].name);
	if (!option_table[found].value || word[length]) {
		invocation->options[found] = word + length + (word[length] != '\0');
		return 1;
	}
	if (count < 2)
		return instar_fail(err, INSTAR_HALT, "%s needs a value", words[0]);
	invocation->options[found] = words[1];
	return 2;
}

static int find_command(const char *name, struct invocation *invocation, struct instar_error *err)
{
	for (size_t i = 0; i < command_count; i++) {
		if (instar_same(command_table[i].name, name))
			invocation->command = &command_table[i];
	}
	return invocation->command ? 0 : instar_fail(err, INSTAR_HALT, "unknown command \"%s\"", name);
}

static int check(struct invocation *invocation, unsigned argument_count, struct instar_error *err)
{
	const struct command_entry *command = invocation->command;
	const char *timeout = invocation->options[OPTION_TIMEOUT];
	char *rest;

	if (!command)
		return instar_fail(err, INSTAR_HALT, "no command was given");
	if (argument_count < command->least_arguments || argument_count > command->most_arguments)
		return instar_fail(err, INSTAR_HALT, "too %s arguments",
			argument_count < command->least_arguments ? "few" : "many");
	for (unsigned i = 0; i < OPTION_CONFIG; i++) {
		if (invocation->options[i] && !commands_takes(command, i))
			return instar_fail(err, INSTAR_HALT, "%s takes no %s", command->name, option_table[i].name);
	}
	if (!timeout)
		return 0;
	invocation->timeout = strtod(timeout, &rest);
	if (rest == timeout || (*rest && !instar_same(rest, "s")) ||
		!(invocation->timeout >= 0 && invocation->timeout < 1e9))
		return instar_fail(err, INSTAR_HALT, "--timeout takes a number of seconds, not \"%s\"", timeout);
	return 0;
}

int commands_parse(const char *const *words, size_t count, struct invocation *invocation, struct instar_error *err)
{
	unsigned argument_count = 0;
	bool options_ended = false;

	*invocation = (struct invocation){ .timeout = -1 };
	for (size_t i = 0; i < count;) {
		int used = 1;

		if (!options_ended && instar_same(words[i], "--"))
			options_ended = true;
		else if (!options_ended && words[i][0] == '-' && words[i][1])
			used = parse_option(words + i, count - i, invocation, err);
		else if (!invocation->command)
			used = find_command(words[i], invocation, err) < 0 ? -1 : 1;
		else if (argument_count++ < MOST_ARGUMENTS)
			invocation->arguments[argument_count - 1] = words[i];
		if (used < 0)
			return fail_usage(invocation, err);
		i += (size_t)used;
	}
	return check(invocation, argument_count, err) < 0 ? fail_usage(invocation, err) : 0;
}

void commands_put_invocation(struct instar_buffer *line, const struct invocation *invocation)
{
	instar_buffer_put(line, invocation->command->name);
	for (size_t i = 0; i < OPTION_CONFIG; i++) {
		if (i == OPTION_TIMEOUT && invocation->timeout >= 0)
			instar_buffer_printf(line, " %s %.3f", option_table[i].name, invocation->timeout);
		if (i == OPTION_TIMEOUT || !invocation->options[i])
			continue;
		instar_buffer_printf(line, " %s", option_table[i].name);
		if (option_table[i].value)
			words_put(line, invocation->options[i]);
	}
	instar_buffer_put(line, " --");
	for (size_t i = 0; i < MOST_ARGUMENTS && invocation->arguments[i]; i++)
		words_put(line, invocation->arguments[i]);
	instar_buffer_char(line, '\n');
}
