/* quantity.c - parse a number and its unit */
#include "config/quantity.h"

#include <ctype.h>
#include <string.h>

#define KILOBYTE UINT64_C(1024)
#define MEGABYTE (1024 * KILOBYTE)
#define GIGABYTE (1024 * MEGABYTE)
#define TERABYTE (1024 * GIGABYTE)
#define SECOND UINT64_C(1000000)

enum {
	FRACTION_SCALE = 1000000,
};

struct config_unit {
	const char *name;
	uint64_t factor;
};

static const struct config_unit count_units[] = {
	{ "", 1 },
	{ NULL, 0 },
};

static const struct config_unit size_units[] = {
	{ "", 1 },
	{ "B", 1 },
	{ "kB", KILOBYTE },
	{ "KiB", KILOBYTE },
	{ "MB", MEGABYTE },
	{ "MiB", MEGABYTE },
	{ "GB", GIGABYTE },
	{ "GiB", GIGABYTE },
	{ "TB", TERABYTE },
	{ "TiB", TERABYTE },
	{ NULL, 0 },
};

static const struct config_unit duration_units[] = {
	{ "ms", SECOND / 1000 },
	{ "s", SECOND },
	{ "m", 60 * SECOND },
	{ "min", 60 * SECOND },
	{ "h", 3600 * SECOND },
	{ NULL, 0 },
};

const struct config_measure config_count = { "a whole number", count_units };
const struct config_measure config_size = { "a size such as 10GB, 512MB or 64kB", size_units };
const struct config_measure config_duration = { "a duration such as 500ms, 30s or 5m", duration_units };

static uint64_t multiply_add(uint64_t number, uint64_t factor, uint64_t addend)
{
	return number > (UINT64_MAX - addend) / factor ? UINT64_MAX : number * factor + addend;
}

bool config_parse_quantity(const struct config_measure *measure, const char *text, uint64_t *value)
{
	uint64_t whole = 0;
	uint64_t fraction = 0;

	*value = 0;
	/* Zero needs no unit. */
	if (strcmp(text, "0") == 0)
		return true;
	if (!isdigit((unsigned char)*text))
		return false;
	while (isdigit((unsigned char)*text))
		whole = multiply_add(whole, 10, (uint64_t)(*text++ - '0'));
	if (text[0] == '.' && isdigit((unsigned char)text[1])) {
		text++;
		for (uint64_t place = FRACTION_SCALE / 10; place && isdigit((unsigned char)*text); place /= 10)
			fraction += place * (uint64_t)(*text++ - '0');
	}
	text += strspn(text, " ");
	for (const struct config_unit *unit = measure->units; unit->name; unit++) {
		if (strcasecmp(text, unit->name) == 0) {
			*value = multiply_add(whole, unit->factor, fraction * unit->factor / FRACTION_SCALE);
			return !fraction || unit->factor > 1;
		}
	}
	return false;
}
