/* commands.h - the one table of commands, for the command line, the admin socket and the help text */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "cli/exit.h"

#include <instar/json.h>

enum option {
	OPTION_JSON,
	OPTION_TIMEOUT,
	OPTION_TARGET,
	OPTION_AT,
	OPTION_SCRIPT,    /* --sql alone */
	OPTION_MIGRATION, /* --sql FILE */
	OPTION_REPAIR,
	OPTION_WATCH,
	OPTION_READER,
	OPTION_OFFLINE,
	OPTION_CONFIG,
	OPTION_COUNT,
};

enum {
	MOST_ARGUMENTS = 32
};

struct invocation {
	const struct command_entry *command;
	const char *arguments[MOST_ARGUMENTS]; /* the pipeline, then the table */
	const char *options[OPTION_COUNT];     /* NULL if not given; "" for one that takes no value */
	double timeout;                        /* seconds; negative for none */
};

struct request; /* the admin socket's */
struct errand;

struct command_entry {
	const char *name;
	const char *usage;
	const char *summary;
	unsigned least_arguments;
	unsigned most_arguments;
	unsigned options;                                             /* a bit for each */
	enum status (*run_here)(const struct invocation *invocation); /* without the service; or NULL */
	enum status (*serve)(struct request *request);                /* in the service; or NULL */
	enum status (*errand)(struct errand *errand); /* what either has done for one pipeline; or NULL */
};

struct option_entry {
	const char *name;
	const char *value; /* what its value is called; NULL if it takes none */
	const char *summary;
};

/* table.c */
extern const struct command_entry command_table[];
extern const size_t command_count;
extern const struct option_entry option_table[OPTION_COUNT];
extern const char *const status_meanings[STATUS_COUNT];

/* commands.c */
bool commands_takes(const struct command_entry *command, enum option option);
/* The words are a command with its arguments and options, in any order. */
int commands_parse(const char *const *words, size_t count, struct invocation *invocation, struct instar_error *err);
void commands_put_help(struct instar_buffer *text);
void commands_put_invocation(
	struct instar_buffer *line, const struct invocation *invocation); /* for the admin socket */

/* words.c: a line of the admin socket. Words are apart by spaces; one in double quotes is a JSON string. */
void words_put(struct instar_buffer *line, const char *word);
int words_split(struct instar_arena *arena, const char *line, struct instar_names *words, struct instar_error *err);

/* local.c */
enum status local_run(const struct invocation *invocation);
enum status local_plugins(const struct invocation *invocation);
/* Runs the command's errand in this process: for the pipeline that it names, or for each. */
enum status local_errand(const struct invocation *invocation);
enum status local_remove(const struct invocation *invocation);
enum status local_help(const struct invocation *invocation);
void local_put_plugins(struct instar_buffer *text, const char *configured_folder, bool as_json);
const char *local_config_path(const struct invocation *invocation, struct instar_error *err);
/* Prints why, and returns NULL, if there is no file or `load` fails. */
struct config *local_config(
	const struct invocation *invocation, struct config *(*load)(const char *path, struct instar_error *err));

/* client.c */
enum status client_call(const struct invocation *invocation);

/* render.c: reports as text for people */
void render_json(struct instar_buffer *text, const json_t *json);
void render_status(struct instar_buffer *text, const json_t *status);
void render_counters(struct instar_buffer *text, const json_t *counters);
void render_history(struct instar_buffer *text, const json_t *versions);
void render_schema(struct instar_buffer *text, const json_t *schema);

#endif
