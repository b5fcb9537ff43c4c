/* batch.c - fuzz batches, their rows and cascades, and the spellings of values
 *
 * The input is the events of a batch, which gets a sound header here. A row has as many columns as the low bits of
 * its table's id say, and their types follow each other in a list, from the place that its change's id gives. */
#include "fuzz.h"

#include <instar/batch.h>
#include <instar/image.h>
#include <instar/privacy.h>
#include <instar/value.h>

#include <stdlib.h>

#define TYPE(name, ...)                                                                                                \
	{                                                                                                              \
		.kind = INSTAR_##name, .native = #name, __VA_ARGS__                                                    \
	}
#define ARRAY_OF(...) TYPE(ARRAY, .members = &(const struct instar_member){ .type = __VA_ARGS__ }, .member_count = 1)

enum {
	MOST_COLUMNS = 32
};

static const struct instar_member fields[] = {
	{ "n", TYPE(INT, .size = 32) },
	{ "at", TYPE(TIMESTAMPTZ, .scale = 6) },
	{ "tags", ARRAY_OF(TYPE(TEXT, .size = 0)) },
};

static const struct instar_type types[] = {
	TYPE(TEXT, .size = 8, .is_padded = true),
	TYPE(BOOL, .size = 0),
	TYPE(INT, .size = 64),
	TYPE(INT, .size = 17, .is_unsigned = true),
	TYPE(DECIMAL, .size = 0),
	TYPE(DECIMAL, .size = 10, .scale = 2),
	TYPE(MONEY, .size = 0),
	TYPE(FLOAT, .size = 32),
	TYPE(FLOAT, .size = 64),
	TYPE(BYTES, .size = 8),
	TYPE(BITS, .size = 8),
	TYPE(DATE, .size = 0),
	TYPE(TIME, .scale = 3),
	TYPE(TIMETZ, .scale = 6),
	TYPE(TIMESTAMP, .scale = 0),
	TYPE(TIMESTAMPTZ, .scale = 6),
	TYPE(INTERVAL, .scale = 6),
	TYPE(UUID, .size = 0),
	TYPE(JSON, .size = 0),
	ARRAY_OF(TYPE(DECIMAL, .size = 10, .scale = -2)),
	ARRAY_OF(TYPE(RECORD, .members = fields, .member_count = INSTAR_COUNT(fields))),
	TYPE(OTHER, .size = 0),
};

static void try_value(const struct instar_type *type, const struct instar_value *value)
{
	struct instar_arena arena = { 0 };
	struct instar_buffer out = { 0 };
	int64_t time;
	char time_text[INSTAR_TIME_SIZE];

	instar_value_json(&out, type, value);
	struct instar_value json = instar_value_of(instar_buffer_text(&out));
	FUZZ_REQUIRE(json.length == out.length && !strchr(json.data, '\n') && instar_value_is_utf8(&json));
	FUZZ_REQUIRE(instar_value_fits(&types[0], &json, &(struct instar_type){ .kind = INSTAR_JSON }));
	instar_value_portable(&out, type, value);
	instar_value_normal(&out, type, value);
	for (size_t i = 0; i < INSTAR_COUNT(types); i++)
		instar_value_fits(type, value, &types[i]);
	if (type->kind == INSTAR_BYTES)
		instar_value_bytes(&out, value);
	if (type->kind == INSTAR_DATE || type->kind == INSTAR_TIMESTAMP || type->kind == INSTAR_TIMESTAMPTZ) {
		instar_value_is_on_calendar(type, value);
		if (instar_value_time(type->kind, value, &time))
			instar_time_text(time, time_text);
	}

	/* As a value of `where`, and as a row that was set aside. */
	const char *text = instar_arena_bytes(&arena, value->data, value->length);
	instar_text_normal(&out, type, text);
	if (type->kind == INSTAR_JSON)
		instar_json_member(&arena, text, "a");
	instar_buffer_free(&out);
	instar_arena_free(&arena);
}

static void try_image(const struct instar_value *values, size_t count, uint64_t first_type)
{
	for (size_t i = 0; values && i < count; i++) {
		if (values[i].state != INSTAR_PRESENT)
			continue;
		char *copy = fuzz_copy(values[i].data, values[i].length);
		try_value(&types[(first_type + i) % INSTAR_COUNT(types)],
			&(struct instar_value){ copy, values[i].length, INSTAR_PRESENT });
		free(copy);
	}
}

static bool try_row(const struct instar_event *event)
{
	static struct instar_column columns[MOST_COLUMNS];
	struct instar_table table = { .columns = columns, .column_count = event->table_id % MOST_COLUMNS };
	struct instar_value values[2 * MOST_COLUMNS];
	struct instar_buffer again = { 0 };
	struct instar_error err;
	struct instar_row row;

	if (!instar_event_row(event, table.column_count, values, &row))
		return false;
	try_image(row.before, table.column_count, event->subject);
	try_image(row.after, table.column_count, event->subject);
	size_t length = event->values_length - 2;
	FUZZ_REQUIRE(instar_batch_add_row(&again, &table, &row, &err) == 0);
	FUZZ_REQUIRE(memcmp(again.data + again.length - length, event->values + 2, length) == 0);
	instar_buffer_free(&again);
	return true;
}

static bool try_cascade(const struct instar_event *event)
{
	struct instar_arena arena = { 0 };
	struct instar_buffer again = { 0 };
	struct instar_cascade cascade;
	bool is_sound = instar_event_cascade(event, &arena, &cascade);

	if (is_sound) {
		instar_cascade_encode(&again, &cascade);
		FUZZ_REQUIRE(again.length == event->values_length && !memcmp(again.data, event->values, again.length));
		for (size_t i = 0; i < cascade.step_count; i++) {
			const struct instar_cascade_step *step = &cascade.steps[i];

			FUZZ_REQUIRE(step->op <= INSTAR_DELETE && step->match <= INSTAR_MATCH_UNKNOWN);
		}
		for (size_t i = 0; i < cascade.steps[0].columns.count; i++)
			FUZZ_REQUIRE(cascade.before[i].state <= INSTAR_UNCHANGED &&
				cascade.after[i].state <= INSTAR_UNCHANGED);
	}
	instar_buffer_free(&again);
	instar_arena_free(&arena);
	return is_sound;
}

static bool try_event(const struct instar_event *event)
{
	char position[INSTAR_POSITION_SIZE];

	if (event->kind == INSTAR_EVENT_ROW)
		return try_row(event);
	if (event->kind == INSTAR_EVENT_CASCADE)
		return try_cascade(event);
	if (event->kind == INSTAR_EVENT_BEGIN)
		instar_position_text(&event->origin, position);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct instar_buffer sealed = { 0 };
	struct instar_batch batch;
	struct instar_event event;
	int rc;

	instar_batch_open(&batch, (const char *)data, size);
	instar_batch_start(&sealed);
	instar_buffer_add(&sealed, data, size);
	instar_batch_seal(&sealed, 1, NULL);
	char *bytes = fuzz_copy(sealed.data, sealed.length);
	FUZZ_REQUIRE(instar_batch_open(&batch, bytes, sealed.length));
	while ((rc = instar_batch_next(&batch, &event)) > 0) {
		if (!try_event(&event))
			fuzz_refuse("an event's body is nonsense");
	}
	if (rc < 0)
		fuzz_refuse("an event is nonsense");
	free(bytes);
	instar_buffer_free(&sealed);
	return 0;
}
