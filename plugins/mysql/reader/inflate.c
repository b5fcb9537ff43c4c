/* inflate.c - MariaDB's compressed events and MySQL's compressed transactions */
#include "reader/event.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum {
	PAYLOAD_END_OF_FIELDS = 0,
	PAYLOAD_ALGORITHM = 2,
	PAYLOAD_ZSTD = 0,
	PAYLOAD_PLAIN = 255,
	INFLATED_AT_ONCE = 128 * 1024,
};

struct payload {
	struct event outer;
	ZSTD_DStream *stream; /* NULL if it is not compressed */
	ZSTD_inBuffer input;
	struct instar_buffer output;
	struct span unread;
};

bool inflate_tail(struct span *tail, struct instar_buffer *room)
{
	enum {
		ZLIB_MARK = 0x80,
		LENGTH_BYTES_MASK = 0x07
	};
	struct wire wire = { .rest = *tail };
	uint64_t mark = wire_number(&wire, 1);
	uLongf length = span_big_endian(wire_bytes(&wire, mark & LENGTH_BYTES_MASK));

	if (wire.broken || (mark & ~(uint64_t)LENGTH_BYTES_MASK) != ZLIB_MARK ||
		!span_may_inflate_to(wire.rest, length))
		return false;
	instar_buffer_clear(room);
	char *plain = instar_buffer_reserve(room, length + 1);
	if (uncompress((Bytef *)plain, &length, wire.rest.at, span_length(wire.rest)) != Z_OK)
		return false;
	*tail = span_of(plain, length);
	return true;
}

int payload_open(const struct event *event, struct payload **opened, struct instar_error *err)
{
	struct wire wire = { .rest = event->body };
	uint64_t algorithm = PAYLOAD_PLAIN;

	for (uint64_t field = wire_packed(&wire); field != PAYLOAD_END_OF_FIELDS; field = wire_packed(&wire)) {
		struct wire value = { .rest = wire_bytes(&wire, wire_packed(&wire)) };

		if (field == PAYLOAD_ALGORITHM)
			algorithm = wire_packed(&value);
	}
	if (wire.broken || (algorithm != PAYLOAD_ZSTD && algorithm != PAYLOAD_PLAIN))
		return event_fail(event, err);

	struct payload *payload = instar_zalloc(sizeof(*payload));
	payload->outer = *event;
	if (algorithm == PAYLOAD_PLAIN) {
		payload->unread = wire.rest;
	} else {
		payload->stream = ZSTD_createDStream();
		payload->input = (ZSTD_inBuffer){ .src = wire.rest.at, .size = span_length(wire.rest) };
		payload->unread = (struct span){ wire.rest.end, wire.rest.end };
	}
	*opened = payload;
	return 0;
}

/* Returns 1 if it got any further. */
static int inflate_more(struct payload *payload)
{
	size_t kept = span_length(payload->unread);
	size_t consumed = payload->input.pos;

	if (!payload->stream)
		return 0;
	if (kept && payload->unread.at != (const uint8_t *)payload->output.data)
		memmove(payload->output.data, payload->unread.at, kept);
	payload->output.length = kept;
	ZSTD_outBuffer output = { .dst = instar_buffer_reserve(&payload->output, INFLATED_AT_ONCE),
		.size = INFLATED_AT_ONCE };
	if (ZSTD_isError(ZSTD_decompressStream(payload->stream, &output, &payload->input)))
		return -1;
	payload->unread = span_of(payload->output.data, kept + output.pos);
	return output.pos > 0 || payload->input.pos > consumed;
}

int payload_next(struct payload *payload, struct event *event, struct instar_error *err)
{
	while (!event_split(&payload->unread, event)) {
		size_t size = event_size(payload->unread);

		if (size > LARGEST_EVENT)
			return instar_fail(err, INSTAR_HALT,
				"a compressed event in the binary log is larger than the limit of 1GB");
		bool is_sane = span_length(payload->unread) < EVENT_HEADER_BYTES || size >= EVENT_HEADER_BYTES;
		int more = is_sane ? inflate_more(payload) : -1;

		if (more < 0 || (!more && span_length(payload->unread)))
			return event_fail(&payload->outer, err);
		if (!more)
			return 0;
	}
	return 1;
}

void payload_close(struct payload *payload)
{
	ZSTD_freeDStream(payload->stream);
	instar_buffer_free(&payload->output);
	free(payload);
}
