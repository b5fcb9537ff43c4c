/* discard.c - a writer for benchmarks: it keeps nothing, not even its checkpoint, and may take its time about it */
#include <instar/writer.h>

#include <stdlib.h>
#include <unistd.h>

enum {
	PAUSES_PER_SECOND = 100
};

struct instar_target {
	uint64_t rows_between_pauses; /* 0 for no pauses */
	uint64_t rows;
};

static int open_target(
	const struct instar_target_options *options, struct instar_target **target, struct instar_error *err)
{
	(void)err;
	*target = instar_zalloc(sizeof(**target));
	(*target)->rows_between_pauses =
		strtoull(instar_setting(options->settings, "rows_per_second"), NULL, 10) / PAUSES_PER_SECOND;
	return 0;
}

static void close_target(struct instar_target *target)
{
	free(target);
}

static int load(
	struct instar_target *target, struct instar_arena *arena, struct instar_notes *notes, struct instar_error *err)
{
	(void)target;
	(void)arena;
	(void)err;
	*notes = (struct instar_notes){ 0 };
	return 0;
}

static int flush(struct instar_target *target, struct instar_error *err)
{
	(void)target;
	(void)err;
	return 0;
}

static int save(struct instar_target *target, const char *name, const char *value, struct instar_error *err)
{
	(void)name;
	(void)value;
	return flush(target, err);
}

static int write_row(struct instar_target *target, const struct instar_target_table *table,
	const struct instar_target_row *row, struct instar_error *err)
{
	(void)table;
	(void)row;
	(void)err;
	if (++target->rows == target->rows_between_pauses) {
		target->rows = 0;
		usleep(1000000 / PAUSES_PER_SECOND);
	}
	return 0;
}

static int announce(struct instar_target *target, const struct instar_origin *origin, const char *statement,
	const struct instar_table_change *change, struct instar_error *err)
{
	(void)origin;
	(void)statement;
	(void)change;
	return flush(target, err);
}

static const struct instar_setting settings[] = {
	{ .name = "rows_per_second", .kind = INSTAR_SETTING_NUMBER, .fallback = "0" },
	{ 0 },
};

static const struct instar_abilities abilities = {
	.engine = "discard",
	.atomicity = INSTAR_ATOMIC_EVENT,
	.is_log = true,
};

static const struct instar_writer writer = {
	.size = sizeof(writer),
	.settings = settings,
	.abilities = &abilities,
	.open = open_target,
	.close = close_target,
	.load = load,
	.save = save,
	.write = write_row,
	.flush = flush,
	.announce = announce,
};

const struct instar_plugin instar_plugin = {
	.size = sizeof(instar_plugin),
	.abi_version = INSTAR_ABI_VERSION,
	.name = "discard",
	.summary = "Nowhere, for benchmarks",
	.writer = &writer,
};
