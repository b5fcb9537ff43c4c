/* units.c - counts, sizes and durations as people read them */
#include "cli/layout.h"

#include <inttypes.h>

enum {
	MINUTE = 60,
	HOUR = 60 * MINUTE,
	DAY = 24 * HOUR,
};

const char *units_count(struct instar_arena *arena, int64_t count)
{
	const char *groups = "";

	for (; count >= 1000; count /= 1000)
		groups = instar_arena_printf(arena, ",%03" PRId64 "%s", count % 1000, groups);
	return instar_arena_printf(arena, "%" PRId64 "%s", count, groups);
}

/* In the units of the configuration. */
const char *units_bytes(struct instar_arena *arena, int64_t bytes)
{
	static const char *const names[] = { "B", "kB", "MB", "GB", "TB" };
	double size = (double)bytes;
	size_t unit = 0;

	for (; size >= 1024 && unit + 1 < INSTAR_COUNT(names); unit++)
		size /= 1024;
	return instar_arena_printf(arena, "%.*f %s", unit && size < 10, size, names[unit]);
}

const char *units_seconds(struct instar_arena *arena, double seconds)
{
	int64_t whole = (int64_t)seconds;

	if (whole >= DAY)
		return instar_arena_printf(arena, "%" PRId64 "d %" PRId64 "h", whole / DAY, whole % DAY / HOUR);
	if (whole >= HOUR)
		return instar_arena_printf(arena, "%" PRId64 "h %02" PRId64 "m", whole / HOUR, whole % HOUR / MINUTE);
	if (whole >= MINUTE)
		return instar_arena_printf(arena, "%" PRId64 "m %02" PRId64 "s", whole / MINUTE, whole % MINUTE);
	if (whole >= 10 || seconds <= (double)whole)
		return instar_arena_printf(arena, "%" PRId64 "s", whole);
	return instar_arena_printf(arena, "%.1fs", seconds);
}
