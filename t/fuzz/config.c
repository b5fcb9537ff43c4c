/* config.c - fuzz the configuration: the input is the file
 *
 * The manifests are made up, since the real ones come from another process. A MySQL URL is parsed too. */
#include "config/config.h"
#include "fuzz.h"
#include "mysql/url.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct instar_names __wrap_manifest_names(struct instar_arena *arena, const char *folder);
const struct manifest *__wrap_manifest_read(struct instar_arena *arena, const char *folder, const char *name);

static const struct instar_setting server_settings[] = {
	{ "url", INSTAR_SETTING_SECRET, .required = true },
	{ "password_file", .kind = INSTAR_SETTING_PATH },
	{ "server_id", .kind = INSTAR_SETTING_NUMBER },
	{ "note", .kind = INSTAR_SETTING_TEXT },
	{ .name = NULL },
};

static const struct instar_setting file_settings[] = {
	{ "path", INSTAR_SETTING_PATH, .required = true },
	{ "format", INSTAR_SETTING_CHOICE, .fallback = "native",
		.choices = (const char *const[]){ "native", "debezium", NULL } },
	{ .name = NULL },
};

static const struct manifest manifests[] = {
	{ "broken", "/broken.so", .problem = "it is junk" },
	{ "jsonl", "/jsonl.so", .writer_settings = file_settings, .is_log = true },
	{ "mysql", "/mysql.so", .reader_settings = server_settings, .writer_settings = server_settings },
	{ "sqlite", "/sqlite.so", .writer_settings = file_settings },
};

struct instar_names __wrap_manifest_names(struct instar_arena *arena, const char *folder)
{
	struct instar_names names = { INSTAR_NEW(arena, const char *, INSTAR_COUNT(manifests)), 0 };

	(void)folder;
	for (; names.count < INSTAR_COUNT(manifests); names.count++)
		names.items[names.count] = manifests[names.count].name;
	return names;
}

const struct manifest *__wrap_manifest_read(struct instar_arena *arena, const char *folder, const char *name)
{
	const struct manifest *manifest = manifests;

	(void)arena;
	(void)folder;
	while (!instar_same(manifest->name, name))
		manifest++;
	return manifest;
}

static void try_pipeline(const struct pipeline_config *pipeline)
{
	struct instar_arena arena = { 0 };
	struct instar_error err;
	struct url url;
	json_t *sent = config_pipeline_to_json(pipeline, NULL);
	json_t *received = config_pipeline_to_json(config_pipeline_from_json(&arena, sent), NULL);

	FUZZ_REQUIRE(json_equal(sent, received));
	json_decref(sent);
	json_decref(received);
	json_decref(config_demands_to_json(pipeline));
	if (url_parse(&arena, instar_setting(&pipeline->source.connector.settings, "url"), &url, &err) < 0)
		fuzz_refuse(err.message);
	instar_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct instar_error err;
	char path[64];
	int fd = fuzz_file(data, size);

	setenv("WORD", "word", 1);
	setenv("LATIN", "\xe9", 1);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	struct config *config = config_load(path, &err);
	if (!config)
		fuzz_refuse(err.message);
	for (size_t i = 0; config && i < config->pipeline_count; i++)
		try_pipeline(&config->pipelines[i]);
	config_free(config);
	config_free(config_load_state_dir(path, &err));
	close(fd);
	return 0;
}
