/* quantity.h - counts, sizes and durations as people write them */
#ifndef CONFIG_QUANTITY_H
#define CONFIG_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

struct config_measure {
	const char *description;         /* completes "must be" */
	const struct config_unit *units; /* ends with a NULL name */
};

extern const struct config_measure config_count;
extern const struct config_measure config_size;     /* in bytes */
extern const struct config_measure config_duration; /* in microseconds */

/* False if `text` is no such quantity. One that is too large gives UINT64_MAX. */
bool config_parse_quantity(const struct config_measure *measure, const char *text, uint64_t *value);

#endif
