/* cascade.c - write and read the body of a cascade's event
 *
 * It is made of 4-byte words: the number of steps; for each step its table (2 words), op, match and five lists, each
 * after its length; then the values before and after, each as its state, its length and its bytes. */
#include <instar/batch.h>

#include <string.h>

enum {
	SMALLEST_STEP = 9 * sizeof(uint32_t)
};

struct input {
	const char *next;
	size_t left;
	bool is_broken;
};

static void put_word(struct instar_buffer *body, size_t number)
{
	uint32_t word = (uint32_t)number;

	instar_buffer_add(body, &word, sizeof(word));
}

static void put_ids(struct instar_buffer *body, const struct instar_ids *ids)
{
	put_word(body, ids->count);
	for (size_t i = 0; i < ids->count; i++)
		put_word(body, ids->items[i]);
}

static void put_values(struct instar_buffer *body, const struct instar_value *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t length = values[i].state == INSTAR_PRESENT ? values[i].length : 0;

		put_word(body, values[i].state);
		put_word(body, length);
		if (length)
			instar_buffer_add(body, values[i].data, length);
	}
}

void instar_cascade_encode_steps(struct instar_buffer *body, const struct instar_cascade *cascade)
{
	put_word(body, cascade->step_count);
	for (size_t i = 0; i < cascade->step_count; i++) {
		const struct instar_cascade_step *step = &cascade->steps[i];

		put_word(body, step->table_id & UINT32_MAX);
		put_word(body, step->table_id >> 32);
		put_word(body, step->op);
		put_word(body, step->match);
		put_ids(body, &step->columns);
		put_ids(body, &step->referenced);
		put_ids(body, &step->sets);
		put_ids(body, &step->derived);
		put_ids(body, &step->next);
	}
}

void instar_cascade_encode(struct instar_buffer *body, const struct instar_cascade *cascade)
{
	instar_cascade_encode_steps(body, cascade);
	put_values(body, cascade->before, cascade->steps[0].columns.count);
	put_values(body, cascade->after, cascade->steps[0].columns.count);
}

static uint32_t take_word(struct input *in)
{
	uint32_t word = 0;

	in->is_broken |= in->left < sizeof(word);
	if (in->is_broken)
		return 0;
	memcpy(&word, in->next, sizeof(word));
	in->next += sizeof(word);
	in->left -= sizeof(word);
	return word;
}

static uint32_t take_at_most(struct input *in, size_t most)
{
	uint32_t word = take_word(in);

	in->is_broken |= word > most;
	return in->is_broken ? 0 : word;
}

/* Of things that take at least `size` bytes each. */
static uint32_t take_count(struct input *in, size_t size)
{
	uint32_t count = take_word(in);

	in->is_broken |= count > in->left / size;
	return in->is_broken ? 0 : count;
}

static struct instar_ids take_ids(struct input *in, struct instar_arena *arena)
{
	struct instar_ids ids = { .count = take_count(in, sizeof(uint32_t)) };

	ids.items = INSTAR_NEW(arena, uint32_t, ids.count);
	for (size_t i = 0; i < ids.count; i++)
		ids.items[i] = take_word(in);
	return ids;
}

static struct instar_value *take_values(struct input *in, struct instar_arena *arena, size_t count)
{
	struct instar_value *values = INSTAR_NEW(arena, struct instar_value, count);

	for (size_t i = 0; i < count; i++) {
		values[i].state = (enum instar_value_state)take_at_most(in, INSTAR_UNCHANGED);
		values[i].length = values[i].state == INSTAR_PRESENT ? take_count(in, 1) : take_at_most(in, 0);
		values[i].data = instar_arena_bytes(arena, in->next, values[i].length);
		in->next += values[i].length;
		in->left -= values[i].length;
	}
	return values;
}

static void take_step(struct input *in, struct instar_arena *arena, struct instar_cascade_step *step)
{
	step->table_id = take_word(in);
	step->table_id |= (uint64_t)take_word(in) << 32;
	step->op = (enum instar_op)take_at_most(in, INSTAR_DELETE);
	step->match = (enum instar_match)take_at_most(in, INSTAR_MATCH_UNKNOWN);
	step->columns = take_ids(in, arena);
	step->referenced = take_ids(in, arena);
	step->sets = take_ids(in, arena);
	step->derived = take_ids(in, arena);
	step->next = take_ids(in, arena);
}

static bool is_sound(const struct instar_cascade *cascade, size_t index)
{
	const struct instar_cascade_step *step = &cascade->steps[index];
	bool sound =
		step->sets.count == step->columns.count && (!index || step->referenced.count == step->columns.count);

	for (size_t i = 0; i < step->sets.count; i++)
		sound &= step->sets.items[i] < INSTAR_SETS_VALUE + cascade->steps[0].columns.count;
	for (size_t i = 0; i < step->next.count; i++)
		sound &= step->next.items[i] > 0 && step->next.items[i] < cascade->step_count;
	return sound;
}

bool instar_event_cascade(const struct instar_event *event, struct instar_arena *arena, struct instar_cascade *cascade)
{
	struct input in = { .next = event->values, .left = event->values_length };

	cascade->step_count = take_count(&in, SMALLEST_STEP);
	cascade->steps = INSTAR_NEW(arena, struct instar_cascade_step, cascade->step_count);
	for (size_t i = 0; i < cascade->step_count; i++)
		take_step(&in, arena, &cascade->steps[i]);
	for (size_t i = 0; i < cascade->step_count; i++) {
		if (!is_sound(cascade, i))
			return false;
	}
	if (!cascade->step_count)
		return false;
	cascade->before = take_values(&in, arena, cascade->steps[0].columns.count);
	cascade->after = take_values(&in, arena, cascade->steps[0].columns.count);
	return !in.is_broken && !in.left;
}
