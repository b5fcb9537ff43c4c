/* commands.c - the table of commands, and how their words are read */
#include "cli/commands.h"

#include "admin/admin.h"

#include <stdlib.h>
#include <string.h>

#define JSON (1u << OPTION_JSON)
#define TARGET (1u << OPTION_TARGET)

static const struct command_entry commands[] = {
	{ "run", "", "Run the service in the foreground. SIGTERM stops it; SIGHUP reloads.", 0, 0, 0, local_run, NULL },
	{ "status", "[PIPELINE]", "Show states, positions and lag, and for a halt its reason and the way out.", 0, 1,
		JSON, NULL, serve_status },
	{ "wait", "PIPELINE [--timeout SECONDS]", "Wait until every target has all that the source has committed.", 1,
		1, 1u << OPTION_TIMEOUT, NULL, serve_wait },
	{ "mon", "PIPELINE", "Show the counters of rows and schema changes.", 1, 1, JSON, NULL, serve_mon },
	{ "history", "PIPELINE [TABLE]", "List every schema version.", 1, 2, JSON, NULL, serve_history },
	{ "schema", "PIPELINE TABLE [--at POSITION]", "Show a table's schema, now or at a position.", 2, 2,
		JSON | 1u << OPTION_AT, NULL, serve_schema },
	{ "stop", "PIPELINE", "Stop a pipeline until it is started.", 1, 1, 0, NULL, serve_stop },
	{ "start", "PIPELINE", "Start a stopped pipeline.", 1, 1, 0, NULL, serve_start },
	{ "quiesce", "PIPELINE", "Apply all that the source has committed, then rest.", 1, 1, 0, NULL, serve_quiesce },
	{ "resume", "PIPELINE", "Go on after a halt or a quiesce.", 1, 1, 0, NULL, serve_resume },
	{ "skip-ddl", "PIPELINE [--target NAME]", "Go on without applying the schema change that halted.", 1, 1, TARGET,
		NULL, serve_skip_ddl },
	{ "exclude", "PIPELINE TABLE", "Stop following a table; it stays on the targets.", 2, 2, 0, NULL,
		serve_exclude },
	{ "include", "PIPELINE TABLE", "Take an exclusion back, and copy the table again.", 2, 2, 0, NULL,
		serve_include },
	{ "resync", "PIPELINE [TABLE] [--target NAME]", "Copy a table again, or all of them, in today's shape.", 1, 2,
		TARGET, NULL, serve_resync },
	{ "reload", "", "Read the configuration again, and restart the pipelines that it changes.", 0, 0, 0, NULL,
		serve_reload },
	{ "check", "[PIPELINE] --sql", "Print the sources' set-up, as a script for a DBA.", 0, 1, 1u << OPTION_SQL,
		local_check, NULL },
	{ "plugins", "", "List the connectors that are installed.", 0, 0, JSON, local_plugins, serve_plugins },
	{ "help", "", "Show this text.", 0, 0, 0, local_help, serve_help },
};

static const struct {
	const char *name;
	bool takes_value;
} options[OPTION_COUNT] = {
	[OPTION_JSON] = { "--json", false },
	[OPTION_TIMEOUT] = { "--timeout", true },
	[OPTION_TARGET] = { "--target", true },
	[OPTION_AT] = { "--at", true },
	[OPTION_SQL] = { "--sql", false },
	[OPTION_CONFIG] = { "--config", true },
};

void commands_put_help(struct instar_buffer *text)
{
	instar_buffer_put(text,
		"instar streams a database's rows to other databases and files, and follows its schema.\n\n"
		"Usage: instar COMMAND [ARGUMENTS] [-c FILE]\n\n");
	for (size_t i = 0; i < INSTAR_COUNT(commands); i++) {
		instar_buffer_printf(text, "  %s%s%s%s\n      %s\n", commands[i].name, commands[i].usage[0] ? " " : "",
			commands[i].usage, commands[i].options & JSON ? " [--json]" : "", commands[i].summary);
	}
	instar_buffer_put(text,
		"\n  -c, --config FILE   the default is $INSTAR_CONFIG, ./instar.yaml, /etc/instar/instar.yaml\n"
		"  --help, --version\n\n"
		"Exit status: 0 done, 1 failed, 2 wrong usage or configuration, 3 halted or quiesced, 4 timed out.\n");
}

static int fail_usage(const struct invocation *invocation, struct instar_error *err)
{
	const struct command_entry *command = invocation->command;

	return command ? instar_hint(err, "Usage: instar %s %s", command->name, command->usage)
		       : instar_hint(err, "See: instar --help");
}

/* Returns how many words it has used, or -1. */
static int parse_option(const char *const *words, size_t count, struct invocation *invocation, struct instar_error *err)
{
	const char *word = instar_same(words[0], "-c") ? options[OPTION_CONFIG].name : words[0];
	size_t length = strcspn(word, "=");

	for (size_t i = 0; i < OPTION_COUNT; i++) {
		if (strlen(options[i].name) != length || strncmp(options[i].name, word, length) != 0)
			continue;
		if (!options[i].takes_value || word[length]) {
			invocation->options[i] = word + length + (word[length] != '\0');
			return 1;
		}
		if (count < 2)
			return instar_fail(err, INSTAR_HALT, "%s needs a value", words[0]);
		invocation->options[i] = words[1];
		return 2;
	}
	return instar_fail(err, INSTAR_HALT, "unknown option %s", words[0]);
}

static int find_command(const char *name, struct invocation *invocation, struct instar_error *err)
{
	for (size_t i = 0; i < INSTAR_COUNT(commands); i++) {
		if (instar_same(commands[i].name, name))
			invocation->command = &commands[i];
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
		if (invocation->options[i] && !(command->options & 1u << i))
			return instar_fail(err, INSTAR_HALT, "%s takes no %s", command->name, options[i].name);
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
		else if (!options_ended && words[i][0] == '-')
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
			instar_buffer_printf(line, " %s %.3f", options[i].name, invocation->timeout);
		if (i == OPTION_TIMEOUT || !invocation->options[i])
			continue;
		instar_buffer_printf(line, " %s", options[i].name);
		if (options[i].takes_value)
			words_put(line, invocation->options[i]);
	}
	instar_buffer_put(line, " --");
	for (size_t i = 0; i < MOST_ARGUMENTS && invocation->arguments[i]; i++)
		words_put(line, invocation->arguments[i]);
	instar_buffer_char(line, '\n');
}
