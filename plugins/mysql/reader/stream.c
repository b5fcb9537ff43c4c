/* stream.c - take events from the dump, and keep track of where in the log they end */
#include "reader/source.h"

#include <string.h>
#include <sys/eventfd.h>

enum {
	BYTES_PER_READ = 256 * 1024
};

/* An event gives only 32 bits of its end, and one transaction can take a file beyond those. */
static void move_past(struct instar_source *source, const struct event *event)
{
	uint32_t offset = (uint32_t)source->at.offset;
	uint32_t distance = event->end - offset;

	if (event->end && (event->end >= offset || distance <= INT32_MAX))
		source->at.offset += distance;
	else if (!event->end && source->transaction.is_open)
		source->at.offset += span_length(event->bytes);
}

static void enter_file(struct instar_source *source, struct span name, uint64_t offset)
{
	source->at = (struct place){ place_file_number((const char *)name.at, span_length(name)), offset };
	source->file_time = 0;
}

static int take_rotation(struct instar_source *source, const struct event *event, struct instar_error *err)
{
	struct wire wire = { .rest = event->body };
	uint64_t offset = wire_number(&wire, 8);

	if (wire.broken)
		return event_fail(event, err);
	enter_file(source, wire.rest, offset);
	return 0;
}

static int take_format(struct instar_source *source, const struct event *event, struct instar_error *err)
{
	enum {
		VERSION_BYTES = 50
	};
	const struct point *done = &source->token.done;
	struct wire wire = { .rest = event->body };
	char version[VERSION_BYTES + 1] = "";

	wire_bytes(&wire, 2);
	struct span text = wire_bytes(&wire, VERSION_BYTES);
	if (wire.broken)
		return event_fail(event, err);
	memcpy(version, text.at, VERSION_BYTES);
	source->log_version = server_version_number(version);
	source->file_time = event->seconds;
	/* A transaction that a crash cut short never committed. */
	gather_reset(&source->transaction);
	if (source->at.file == done->place.file && done->file_time && done->file_time != event->seconds)
		return start_fail_other_log(source, err);
	return 0;
}

/* Returns whether the token has moved. */
static bool note_place(struct instar_source *source)
{
	struct point *done = &source->token.done;

	if (!source->is_anchored || !source->file_time)
		return false;
	source->read.place = source->at;
	source->read.file_time = source->file_time;
	if (source->is_replaying && !place_is_before(source->at, done->place) &&
		gtid_set_covers(&source->read.gtids, &done->gtids))
		source->is_replaying = false;
	if (!place_is_before(done->place, source->at))
		return false;
	done->place = source->at;
	done->file_time = source->file_time;
	return true;
}

void stream_pass_transaction(struct instar_source *source)
{
	const struct gtid *gtid = &source->transaction.opening.gtid;
	struct point *done = &source->token.done;

	source->is_anchored = true;
	source->read.has_gtids = gtid->number != 0;
	gtid_set_add(&source->read.gtids, gtid);
	if (!source->is_replaying || !gtid_set_has(&done->gtids, gtid)) {
		done->has_gtids = gtid->number != 0;
		gtid_set_add(&done->gtids, gtid);
	}
	note_place(source);
}

static int take_event(struct instar_source *source, const struct event *event, struct instar_error *err)
{
	if (event->type == BINLOG_ROTATE)
		return take_rotation(source, event, err);
	if (event->type == BINLOG_HEARTBEAT &&
		place_file_number((const char *)event->body.at, span_length(event->body)) != source->at.file)
		return 0;
	move_past(source, event);
	if (event->type == BINLOG_FORMAT)
		return take_format(source, event, err);
	return gather_event(source, event, err) < 0 ? source_suggest_resync(source, err) : 0;
}

static int pause_between(struct instar_source *source, struct instar_error *err)
{
	/* GTIDs alone would not tell this log from one that was reset and has grown as long again. */
	if (source->sent_marker.nonce && !place_is_before(source->at, source->sent_marker.place))
		source->is_anchored = true;
	if (note_place(source) && source_commit(source, err) < 0)
		return -1;
	/* Until then, the server may still be passing over transactions that are done. */
	if (place_is_before(source->at, source->token.done.place))
		return 0;
	return adopt_findings(source, err) < 0 ? -1 : marker_deliver(source, err);
}

/* A crash can leave half an event at the end of a file. By GTID, the server starts in the next. */
static int recover(struct instar_source *source, struct instar_error *err)
{
	bool has_moved = !source->is_by_gtid || source->is_anchored;

	if (err->kind == INSTAR_HALT && has_moved && source->read.has_gtids)
		return start_again(source, err);
	return source_suggest_resync(source, err);
}

/* Returns how many bytes it has dealt with: 0 if there are none. */
static int step(struct instar_source *source, struct instar_error *err)
{
	struct event event;

	if (source->is_delivering)
		return deliver_next(source, err);
	if (!source->transaction.is_open && pause_between(source, err) < 0)
		return -1;
	int found = dump_next(source->dump, &event, err);
	if (found <= 0)
		return found < 0 ? recover(source, err)
				 : dump_mind_silence(source->dump, &source->control, source->stall_timeout, err);
	return take_event(source, &event, err) < 0 ? -1 : (int)span_length(event.bytes);
}

int stream_read(struct instar_source *source, struct instar_error *err)
{
	eventfd_t ignored;

	eventfd_read(source->wake_fd, &ignored);
	for (int total = 0; total < BYTES_PER_READ;) {
		int size = step(source, err);

		if (size <= 0)
			return size;
		total += size;
	}
	/* The host starts chunks only between transactions, so it must not always be left inside one. */
	for (int total = 0; source->is_delivering && total < BYTES_PER_READ;) {
		int size = deliver_next(source, err);

		if (size < 0)
			return -1;
		total += size;
	}
	return 1;
}
