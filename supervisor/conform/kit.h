/* kit.h - what the parts of the conformance kit share
 *
 * A writer is tried twice: by direct calls, for what must happen at an exact moment, and under a real service whose
 * source plays a script. Both read the target back through the plugin. */
#ifndef CONFORM_KIT_H
#define CONFORM_KIT_H

#include "config/config.h"
#include "loader/loader.h"

#include <sys/types.h>

#define KIT_ENGINE "conform"
#define KIT_NAMESPACE "conform"
#define KIT_TARGET "target"

enum {
	KIT_MOST_TABLES = 32,
	KIT_LONGEST_NAME = 64,
};

/* In memory that the kit's processes share, so that it outlives one that the plugin crashes. */
struct kit_record {
	unsigned checks;
	unsigned failures;
	bool has_written;  /* there is something to clear away */
	bool has_finished; /* the child has, and was not made to exit */
	char tables[KIT_MOST_TABLES][KIT_LONGEST_NAME];
	size_t table_count;
	struct instar_error err; /* of whatever has failed last */
};

struct kit {
	struct instar_arena arena;
	struct kit_record *record;
	struct instar_error *err; /* the record's */
	const char *folder;       /* scratch */
	const char *name;         /* of the pipeline, and the start of each table's */
	json_t *document;         /* the configuration */
	const char *config_path;
	struct config *config;
	const struct connector_config *connector; /* that is on trial */
	const char *namespace;                    /* of the kit's tables on the target; or NULL */
	struct loaded_plugin plugin;
	pid_t service;
};

/* report.c */

/* Prints a test's line: it fails, with the kit's error as the reason, if `outcome` is negative. Returns `outcome`. */
int report_check(struct kit *kit, int outcome, const char *format, ...) INSTAR_PRINTF(3);
void report_skip(struct kit *kit, const char *what, const char *why);
void report_remark(const char *format, ...) INSTAR_PRINTF(1);
/* The start of a value, quoted. */
const char *report_value(struct instar_arena *arena, const struct instar_value *value);
#define report_fault(kit, ...) instar_fail((kit)->err, INSTAR_HALT, __VA_ARGS__)

/* setup.c */
int setup_configure(struct kit *kit, const char *const *arguments, size_t count, bool *tries_reader);
int setup_write_config(struct kit *kit);

/* process.c */
pid_t process_fork(struct kit *kit); /* the child dies with this process; -1 on failure */
int process_await(pid_t pid);        /* until it ends or stops; returns its wait status */
/* Runs a stopped child that has asked to be traced, and kills it right after its nth system call that may reach the
 * world outside. Returns its wait status. */
int process_kill_after_call(pid_t pid, unsigned nth);

/* rig.c */
int rig_start(struct kit *kit);
void rig_stop(struct kit *kit, int signal_number);
int rig_command(struct kit *kit, const char *command, const char *first, const char *second);
int rig_catch_up(struct kit *kit);
pid_t rig_writer(struct kit *kit); /* 0 if there is none */

/* target.c */

struct logged_event {
	const char *table;
	bool is_change;
	enum instar_op op;
	const char *image;
};

/* What an observer has read. */
struct sighting {
	struct instar_recollection recollection;
	struct instar_arena arena;
	struct instar_target *target;
	struct instar_notes notes;
	struct logged_event *events;
	size_t event_count;
};

bool target_is_log(const struct kit *kit);
int target_open(struct kit *kit, bool observes, struct instar_target **target);
/* Opens an observer, and reads the notes and a log's events. Call target_leave() after a failure too. */
int target_observe(struct kit *kit, struct sighting *sighting);
void target_leave(struct kit *kit, struct sighting *sighting);
const char *target_note(const struct sighting *sighting, const char *name);
/* Fails if there is no such table. */
int target_read_table(struct kit *kit, struct sighting *sighting, const char *name, struct instar_target_table **table,
	struct instar_found *found);
const char *target_name_table(struct kit *kit, const char *ending); /* and remembers it, for target_clear() */
int target_clear(struct kit *kit);

/* The three trials. */
int calls_try(struct kit *kit); /* -1 if there is no sense in going on */
void stream_try(struct kit *kit);
void reading_try(struct kit *kit);
void reading_clear(struct kit *kit);

#endif
