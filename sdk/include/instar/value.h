/* value.h - values in the spellings that other engines and JSON want */
#ifndef INSTAR_VALUE_H
#define INSTAR_VALUE_H

#include <instar/model.h>

/* Appends a present value as engine-neutral text: ISO 8601 dates and times (zoned ones in UTC, with Z), money as a
 * plain decimal, an array as JSON. Every other kind is appended as it is. */
void instar_value_portable(struct instar_buffer *out, const struct instar_type *type, const struct instar_value *value);

/* Whether instar_value_portable() would change any value of this type. */
bool instar_type_is_respelled(const struct instar_type *type);

/* Appends a present or NULL value as JSON on one line. Numbers keep every digit; NaN and the infinities are strings,
 * bytes are base64, and JSON is embedded. */
void instar_value_json(struct instar_buffer *out, const struct instar_type *type, const struct instar_value *value);

/* Appends the bytes that a present INSTAR_BYTES value spells. */
void instar_value_bytes(struct instar_buffer *out, const struct instar_value *value);

/* Whether a column of type `column` would hold this present value of type `type` with nothing rounded, cut or
 * refused. */
bool instar_value_fits(
	const struct instar_type *type, const struct instar_value *value, const struct instar_type *column);

/* Whether a present date or timestamp names a day that the calendar has, unlike 0000-00-00, or is infinite. */
bool instar_value_is_on_calendar(const struct instar_type *type, const struct instar_value *value);

/* A present date or timestamp in microseconds since 1970. False unless it is an instant of the years 1 to 9999. */
bool instar_value_time(enum instar_kind kind, const struct instar_value *value, int64_t *time);

void instar_json_string(struct instar_buffer *out, const char *text, size_t length); /* quoted and escaped */

#define INSTAR_TIME_SIZE 40

/* Microseconds since 1970 as 2026-01-02T03:04:05.678Z. */
void instar_time_text(int64_t time, char text[INSTAR_TIME_SIZE]);

#endif
