/* spawn.c - start a worker: this same binary in a fresh process image, with its set-up on a descriptor
 *
 * Passwords are in the set-up, so they show in neither its arguments nor a file. */
#include "service/service.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <unistd.h>

/* Whether a target would have no old row to take an unchanged value from. */
static bool needs_whole_rows(const struct pipeline_config *config)
{
	bool needs = !config->source.snapshot;

	for (size_t i = 0; i < config->target_count; i++) {
		const struct target_config *target = &config->targets[i];

		needs |= target->is_log || target->rules.write_mode != INSTAR_UPSERT ||
			target->rules.evolution == INSTAR_BASIC || target->rules.evolution == INSTAR_ARCHIVE ||
			target->on_bad_value == BAD_VALUE_SET_ASIDE;
	}
	return needs;
}

static json_t *setup_for(struct child *child)
{
	struct pipeline *pipeline = child->pipeline;
	struct pipeline_config config = *pipeline->config;
	struct instar_arena arena = { 0 };
	json_t *exclude = instar_names_to_json(&config.source.exclude);

	json_array_extend(exclude, json_object_get(pipeline->notes, "excluded"));
	config.source.exclude = instar_names_from_json(&arena, exclude);
	json_t *setup = json_pack("{so ss si sb}", "pipeline",
		config_pipeline_to_json(&config, child->target ? &child->target->connector : &config.source.connector),
		"journal_id", pipeline->history.journal_id, "supervisor", getpid(), "whole_rows",
		needs_whole_rows(&config));
	if (child->target) {
		json_t *resyncs = json_object_get(pipeline_target_notes(child), "resyncs");

		instar_json_set_text(setup, "target", child->target->name);
		json_object_set(setup, "suspended", child->suspended);
		json_object_set(setup, "resyncs", resyncs);
		child->resyncs_given = json_array_size(resyncs);
	} else {
		instar_json_set_id(setup, "fresh_start", instar_json_id(pipeline->notes, "fresh_start"));
	}
	json_decref(exclude);
	instar_arena_free(&arena);
	return setup;
}

static int run_worker(struct child *child, int setup_fd)
{
	struct instar_arena arena = { 0 };
	char *const argv[] = { instar_arena_text(&arena, "instar"), instar_arena_text(&arena, "worker"),
		instar_arena_text(&arena, child->pipeline->config->name),
		instar_arena_text(&arena, child_label(child, &arena)), NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, setup_fd, WORKER_SETUP_FD);
	posix_spawn_file_actions_addclosefrom_np(&actions, WORKER_SETUP_FD + 1);
	errno = posix_spawn(&child->pid, "/proc/self/exe", &actions, &attributes, argv, environ);
	int rc = errno ? -1 : 0;
	if (rc < 0)
		child->pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	instar_arena_free(&arena);
	return rc;
}

int spawn_worker(struct child *child, struct instar_error *err)
{
	json_t *setup = setup_for(child);
	int fd = memfd_create("instar-setup", MFD_CLOEXEC);
	int rc = 0;

	if (fd < 0 || json_dumpfd(setup, fd, JSON_COMPACT) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
		run_worker(child, fd) < 0)
		rc = instar_fail_errno(err, "cannot start a process");
	if (fd >= 0)
		close(fd);
	json_decref(setup);
	return rc;
}
