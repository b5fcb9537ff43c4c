/* journal.c - test batches, and a journal's recovery and trimming */
#include "journal/journal.h"

#include "base/protocol.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

enum {
	COLUMNS = 3,
	ONE_SEGMENT = 1 << 20, /* limits of a journal */
	SEGMENT_PER_BATCH = 8,
};

static struct instar_column columns[COLUMNS] = { { .id = 1 }, { .id = 2 }, { .id = 3, .omitted = true } };
static const struct instar_table table = { .id = 7, .change_id = 9, .columns = columns, .column_count = COLUMNS };
static const struct instar_origin origin = { "0/1A2B3C8", 2, 731, -5 };
static const struct instar_value before[COLUMNS] = { { "a\0b", 3, INSTAR_PRESENT }, { .state = INSTAR_NULL } };
static const struct instar_value after[COLUMNS] = {
	{ "", 0, INSTAR_PRESENT },
	{ .state = INSTAR_UNCHANGED },
	{ "secret", 6, INSTAR_PRESENT },
};

struct fixture {
	char folder[32];
	struct instar_buffer batch;
	struct instar_buffer state;
	struct journal journal;
	struct instar_error err;
};

static int set_up(void **state)
{
	struct fixture *fixture = instar_zalloc(sizeof(*fixture));
	char path[SEGMENT_PATH_SIZE];

	*fixture = (struct fixture){ .folder = "/tmp/instar-journal-XXXXXX" };
	*state = fixture;
	assert_non_null(mkdtemp(fixture->folder));
	snprintf(path, sizeof(path), "%s/" JOURNAL_FOLDER, fixture->folder);
	return mkdir(path, S_IRWXU);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status;
	(void)kind;
	(void)walk;
	return remove(path);
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	journal_close(&fixture->journal);
	int rc = nftw(fixture->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	instar_buffer_free(&fixture->batch);
	instar_buffer_free(&fixture->state);
	free(fixture);
	return rc;
}

static void fill_batch(struct fixture *fixture)
{
	const struct instar_event chunk = {
		.kind = INSTAR_EVENT_CHUNK, .table_id = 1, .subject = 2, .copy = 3, .count = 4
	};
	const struct instar_row row = { INSTAR_UPDATE, before, after };

	instar_batch_start(&fixture->batch);
	instar_batch_add(&fixture->batch, &(struct instar_event){ .kind = INSTAR_EVENT_BEGIN, .origin = origin });
	assert_int_equal(instar_batch_add_row(&fixture->batch, &table, &row, &fixture->err), 0);
	instar_batch_add(&fixture->batch, &chunk);
	instar_batch_add(&fixture->batch, &(struct instar_event){ .kind = INSTAR_EVENT_COMMIT });
}

static int reopen(struct fixture *fixture, uint64_t limit)
{
	journal_close(&fixture->journal);
	instar_buffer_clear(&fixture->state);
	return journal_open(&fixture->journal, fixture->folder, limit, &fixture->state, &fixture->err);
}

/* A batch with no state ends inside a transaction. */
static void append(struct fixture *fixture, const char *state)
{
	fill_batch(fixture);
	assert_int_equal(journal_append(&fixture->journal, &fixture->batch, state, &fixture->err), 0);
}

static bool can_read(struct fixture *fixture, uint64_t number)
{
	struct journal_cursor cursor = { .pipeline = fixture->folder };
	struct instar_batch batch;
	bool found = journal_read(&cursor, number, &batch, &fixture->err) == 0 && batch.header.number == number;

	batch_file_close(&cursor.file);
	return found;
}

static struct instar_event next_event(struct instar_batch *batch, enum instar_event_kind kind)
{
	struct instar_event event = { 0 };

	assert_int_equal(instar_batch_next(batch, &event), 1);
	assert_int_equal(event.kind, kind);
	return event;
}

static void check_row(const struct instar_event *event)
{
	struct instar_value values[2 * (COLUMNS + 1)];
	struct instar_row row;

	assert_int_equal(event->table_id, table.id);
	assert_int_equal(event->subject, table.change_id);
	assert_false(instar_event_row(event, COLUMNS - 1, values, &row));
	assert_false(instar_event_row(event, COLUMNS + 1, values, &row));
	assert_true(instar_event_row(event, COLUMNS, values, &row));
	assert_int_equal(row.op, INSTAR_UPDATE);
	assert_true(instar_value_equal(&row.before[0], &before[0]));
	assert_int_equal(row.before[1].state, INSTAR_NULL);
	assert_true(instar_value_equal(&row.after[0], &after[0]));
	assert_int_equal(row.after[1].state, INSTAR_UNCHANGED);
	assert_int_equal(row.after[2].state, INSTAR_NULL);
}

static void a_batch_gives_its_events_back(void **state)
{
	struct fixture *fixture = *state;
	struct instar_batch batch;

	fill_batch(fixture);
	instar_batch_seal(&fixture->batch, 42, "state");
	assert_null(memmem(fixture->batch.data, fixture->batch.length, "secret", 6));
	assert_true(instar_batch_open(&batch, fixture->batch.data, fixture->batch.length));
	assert_int_equal(batch.header.number, 42);

	struct instar_event event = next_event(&batch, INSTAR_EVENT_BEGIN);
	assert_string_equal(event.origin.position, origin.position);
	assert_int_equal(event.origin.ordinal, origin.ordinal);
	assert_int_equal(event.origin.transaction, origin.transaction);
	assert_true(event.origin.time == origin.time);
	event = next_event(&batch, INSTAR_EVENT_ROW);
	check_row(&event);
	event = next_event(&batch, INSTAR_EVENT_CHUNK);
	assert_true(event.table_id == 1 && event.subject == 2 && event.copy == 3 && event.count == 4);
	next_event(&batch, INSTAR_EVENT_COMMIT);
	assert_int_equal(instar_batch_next(&batch, &event), 0);
}

static void a_cut_or_flipped_batch_does_not_open(void **state)
{
	struct fixture *fixture = *state;
	struct instar_batch batch;

	fill_batch(fixture);
	instar_batch_seal(&fixture->batch, 1, "state");
	unsigned char *bytes = (unsigned char *)fixture->batch.data;
	for (size_t at = 0; at < fixture->batch.length; at++) {
		assert_false(instar_batch_open(&batch, fixture->batch.data, at));
		for (unsigned bit = 0; bit < 8; bit++) {
			bytes[at] ^= (unsigned char)(1u << bit);
			assert_false(instar_batch_open(&batch, fixture->batch.data, fixture->batch.length));
			bytes[at] ^= (unsigned char)(1u << bit);
		}
	}
	assert_true(instar_batch_open(&batch, fixture->batch.data, fixture->batch.length));
}

static void recovery_cuts_an_open_transaction(void **state)
{
	static const uint64_t limits[] = { ONE_SEGMENT, SEGMENT_PER_BATCH };
	struct fixture *fixture = *state;

	for (size_t i = 0; i < INSTAR_COUNT(limits); i++) {
		assert_int_equal(reopen(fixture, limits[i]), 0);
		append(fixture, NULL);
		append(fixture, "committed");
		uint64_t next = fixture->journal.next;
		uint64_t size = fixture->journal.size;
		append(fixture, NULL);
		append(fixture, NULL);

		assert_int_equal(reopen(fixture, limits[i]), 0);
		assert_string_equal(instar_buffer_text(&fixture->state), "committed");
		assert_int_equal(fixture->journal.next, next);
		assert_int_equal(fixture->journal.size, size);
		assert_true(can_read(fixture, next - 1));
		assert_false(can_read(fixture, next));
	}
}

static void recovery_cuts_a_batch_torn_at_any_byte(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(reopen(fixture, ONE_SEGMENT), 0);
	append(fixture, "first");
	uint64_t whole = fixture->journal.size;
	for (uint64_t left = 0; left < whole; left++) {
		append(fixture, "later");
		assert_int_equal(ftruncate(fixture->journal.tail.fd, (off_t)(whole + left)), 0);
		assert_int_equal(reopen(fixture, ONE_SEGMENT), 0);
		assert_string_equal(instar_buffer_text(&fixture->state), "first");
		assert_int_equal(fixture->journal.next, 2);
		assert_int_equal(fixture->journal.size, whole);
	}
}

static void a_damaged_batch_halts_its_reader(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(reopen(fixture, ONE_SEGMENT), 0);
	append(fixture, "first");
	append(fixture, "second");
	assert_int_equal(pwrite(fixture->journal.tail.fd, "\xff", 1, sizeof(struct instar_batch_header)), 1);
	assert_false(can_read(fixture, 1));
	assert_int_equal(fixture->err.kind, INSTAR_HALT);
	assert_true(can_read(fixture, 2));
}

static void flip(struct fixture *fixture, uint64_t offset, unsigned char bits)
{
	unsigned char byte;

	assert_int_equal(pread(fixture->journal.tail.fd, &byte, 1, (off_t)offset), 1);
	byte ^= bits;
	assert_int_equal(pwrite(fixture->journal.tail.fd, &byte, 1, (off_t)offset), 1);
}

static void recovery_cuts_at_damage_since_the_last_sync(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(reopen(fixture, ONE_SEGMENT), 0);
	append(fixture, "synced");
	assert_int_equal(journal_sync(&fixture->journal, &fixture->err), 0);
	append(fixture, "torn");
	uint64_t torn_end = fixture->journal.size;
	append(fixture, "whole");
	flip(fixture, torn_end - 2, 1);
	assert_int_equal(reopen(fixture, ONE_SEGMENT), 0);
	assert_string_equal(instar_buffer_text(&fixture->state), "synced");
	assert_int_equal(fixture->journal.next, 2);
}

static void recovery_keeps_what_follows_older_damage(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(reopen(fixture, ONE_SEGMENT), 0);
	append(fixture, "decayed");
	uint64_t decayed_end = fixture->journal.size;
	append(fixture, "synced");
	assert_int_equal(journal_sync(&fixture->journal, &fixture->err), 0);
	append(fixture, NULL);
	flip(fixture, decayed_end - 2, 1);
	assert_int_equal(reopen(fixture, ONE_SEGMENT), 0);
	assert_string_equal(instar_buffer_text(&fixture->state), "synced");
	assert_false(can_read(fixture, 1));
	assert_true(can_read(fixture, 2));
}

static void a_newer_format_is_refused_and_left_whole(void **state)
{
	struct fixture *fixture = *state;
	struct stat status;

	assert_int_equal(reopen(fixture, ONE_SEGMENT), 0);
	append(fixture, "ours");
	uint64_t start = fixture->journal.size;
	append(fixture, "newer");
	uint64_t size = fixture->journal.size;
	flip(fixture, start + offsetof(struct instar_batch_header, format), 2);
	assert_int_equal(reopen(fixture, ONE_SEGMENT), -1);
	assert_int_equal(fixture->err.kind, INSTAR_HALT);
	assert_non_null(strstr(fixture->err.message, "newer version"));
	assert_int_equal(fstat(fixture->journal.tail.fd, &status), 0);
	assert_int_equal(status.st_size, size);
}

static void trimming_keeps_what_is_needed_and_the_last_segment(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(reopen(fixture, SEGMENT_PER_BATCH), 0);
	for (int i = 0; i < 4; i++)
		append(fixture, "state");
	assert_int_equal(journal_trim(&fixture->journal, 3, &fixture->err), 0);
	assert_int_equal(fixture->journal.size, 2 * fixture->batch.length);
	assert_true(can_read(fixture, 3));
	assert_false(can_read(fixture, 2));
	assert_int_equal(fixture->err.kind, INSTAR_HALT);

	assert_int_equal(journal_trim(&fixture->journal, 99, &fixture->err), 0);
	assert_int_equal(reopen(fixture, SEGMENT_PER_BATCH), 0);
	assert_int_equal(fixture->journal.next, 5);

	/* With nothing left of a trimmed journal, starting afresh would skip changes. */
	assert_int_equal(ftruncate(fixture->journal.tail.fd, 1), 0);
	assert_int_equal(reopen(fixture, SEGMENT_PER_BATCH), -1);
	assert_int_equal(fixture->err.kind, INSTAR_HALT);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_FOLDER(a_batch_gives_its_events_back),
		IN_FOLDER(a_cut_or_flipped_batch_does_not_open),
		IN_FOLDER(recovery_cuts_an_open_transaction),
		IN_FOLDER(recovery_cuts_a_batch_torn_at_any_byte),
		IN_FOLDER(a_damaged_batch_halts_its_reader),
		IN_FOLDER(recovery_cuts_at_damage_since_the_last_sync),
		IN_FOLDER(recovery_keeps_what_follows_older_damage),
		IN_FOLDER(a_newer_format_is_refused_and_left_whole),
		IN_FOLDER(trimming_keeps_what_is_needed_and_the_last_segment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
