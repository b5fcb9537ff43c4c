/* config.c - find the configuration file, and read its top level into a fresh struct */
#include "config/config.h"

#include "config/path.h"
#include "config/pipeline.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CONFIG(field) .offset = offsetof(struct config, field)

static const char *const log_formats[] = { "text", "json", NULL };
static const char *const facilities[] = { "daemon", "user", "local0", "local1", "local2", "local3", "local4", "local5",
	"local6", "local7", NULL };

enum {
	FOLDER_SETTINGS = 2 /* the first ones */
};

static const struct config_setting top_settings[] = {
	{ "state_dir", SETTING_PATH, CONFIG(state_dir), .required = true },
	{ "plugin_dir", SETTING_PATH, CONFIG(plugin_dir) },
	{ "pipelines", .kind = SETTING_BY_CALLER },
	{ "metrics_listen", .kind = SETTING_BY_CALLER },
	{ "on_halt", .kind = SETTING_BY_CALLER },
	{ "on_halt_timeout", SETTING_DURATION, CONFIG(service.on_halt_timeout), .fallback = "1m", .least = "1ms" },
	{ "long_retry", SETTING_DURATION, CONFIG(service.long_retry), .fallback = "5m" },
	{ "log_level", .kind = SETTING_BY_CALLER },
	{ "log_format", SETTING_CHOICE, CONFIG(service.log_format), .choices = log_formats },
	{ "log_file", SETTING_PATH, CONFIG(service.log_file) },
	{ "syslog", SETTING_FLAG, CONFIG(service.syslog) },
	{ "syslog_facility", SETTING_CHOICE, CONFIG(service.syslog_facility), .choices = facilities },
	{ "syslog_socket", SETTING_PATH, CONFIG(service.syslog_socket), .fallback = "/dev/log" },
	{ .name = NULL },
};

const char *config_default_path(void)
{
	static const char *const usual[] = { "./instar.yaml", "/etc/instar/instar.yaml" };
	const char *named = getenv("INSTAR_CONFIG");

	if (named && *named)
		return named;
	for (size_t i = 0; i < INSTAR_COUNT(usual); i++) {
		if (access(usual[i], F_OK) == 0)
			return usual[i];
	}
	return NULL;
}

static int locate(struct config_file *file, struct config *config)
{
	char working_folder[PATH_MAX] = "/";

	if (file->name[0] != '/' && !getcwd(working_folder, sizeof(working_folder)))
		return instar_fail(
			file->err, INSTAR_HALT, "%s: cannot find the working folder: %s", file->name, strerror(errno));
	config->path = config_path_absolute(file->arena, working_folder, file->name);
	size_t folder_length = (size_t)(strrchr(config->path, '/') - config->path);
	file->folder = instar_arena_bytes(&file->scratch, config->path, folder_length + 1);
	return 0;
}

/* A command knows the other keys, but does not need the variables in their values. */
static const struct config_setting *folder_settings(struct instar_arena *arena)
{
	struct config_setting *settings = INSTAR_NEW(arena, struct config_setting, INSTAR_COUNT(top_settings));

	memcpy(settings, top_settings, sizeof(top_settings));
	for (size_t i = FOLDER_SETTINGS; settings[i].name; i++)
		settings[i].kind = SETTING_BY_CALLER;
	return settings;
}

static int read_top_level(struct config_file *file, bool with_pipelines, struct config *config)
{
	const struct config_node *root = config_document_read(file);

	if (!root)
		return -1;
	struct config_section section = {
		.title = "the file",
		.line = root->line,
		.node = root,
		.settings = with_pipelines ? top_settings : folder_settings(&file->scratch),
		.free_prefix = "x-", /* a place for anchors */
	};
	if (config_section_read(file, &section, config) < 0)
		return -1;
	if (with_pipelines && config_read_service(file, &section, &config->service) < 0)
		return -1;
	const struct config_node *pipelines = config_section_value(file, &section, "pipelines", NULL);
	if (!with_pipelines || !pipelines)
		return 0;
	struct config_connectors connectors = config_connectors_start(file, root, config->plugin_dir);
	return config_read_pipelines(file, &connectors, pipelines, config);
}

static struct config *load(const char *path, bool with_pipelines, const char *last_key, struct instar_error *err)
{
	struct config *config = instar_zalloc(sizeof(*config));
	struct config_file file = { .name = path, .arena = &config->arena, .err = err, .last_key = last_key };

	if (locate(&file, config) < 0 || read_top_level(&file, with_pipelines, config) < 0) {
		config_free(config);
		config = NULL;
	}
	instar_arena_free(&file.scratch);
	return config;
}

struct config *config_load(const char *path, struct instar_error *err)
{
	return load(path, true, NULL, err);
}

struct config *config_load_folders(const char *path, struct instar_error *err)
{
	return load(path, false, NULL, err);
}

struct config *config_load_state_dir(const char *path, struct instar_error *err)
{
	return load(path, false, "state_dir", err);
}

void config_free(struct config *config)
{
	if (!config)
		return;
	instar_arena_free(&config->arena);
	free(config);
}
