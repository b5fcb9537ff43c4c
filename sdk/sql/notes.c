/* notes.c - the table _instar_state, which holds the host's notes and the engine's own
 *
 * The host's are written only at a flush, so that no DDL commits them ahead of it. */
#include "private.h"

#include <ctype.h>

#define STATE_TABLE "_instar_state"

static struct phrase start_on_state(struct instar_target *target, const char *verb)
{
	struct phrase phrase = phrase_start(target);

	phrase_put(&phrase, verb);
	phrase_qualified(&phrase, NULL, STATE_TABLE);
	return phrase;
}

static int64_t update(struct instar_target *target, const struct instar_foreign_note *note, const char *expected,
	struct instar_error *err)
{
	const char *value = note->value;
	struct phrase phrase = start_on_state(target, value ? "UPDATE " : "DELETE FROM ");

	if (value)
		phrase_text(&phrase, " SET value = ", value);
	phrase_text(&phrase, " WHERE owner = ", note->owner);
	phrase_text(&phrase, " AND name = ", note->name);
	if (expected)
		phrase_text(&phrase, " AND value = ", expected);
	return session_run(target, NULL, err);
}

int64_t notes_update(struct instar_target *target, const char *name, const char *value, const char *expected,
	struct instar_error *err)
{
	if (session_begin(target, err) < 0)
		return -1;
	int64_t changed = update(target, &(struct instar_foreign_note){ target->owner, name, value }, expected, err);

	/* If the table was dropped, the next writer makes it again and finds what that means. */
	if (changed < 0)
		err->kind = INSTAR_RETRY;
	return changed;
}

int instar_sql_overrule(struct instar_target *target, const struct instar_foreign_note *note, struct instar_error *err)
{
	const struct instar_foreign_note no_epoch = { note->owner, EPOCH_NOTE, NULL };

	return update(target, note, NULL, err) < 0 || update(target, &no_epoch, NULL, err) < 0 ? -1 : 0;
}

int64_t instar_sql_search_others(struct instar_target *target, const char *word, struct instar_arena *arena,
	struct instar_foreign_note **notes, struct instar_error *err)
{
	struct phrase phrase = start_on_state(target, "SELECT owner, name, value FROM ");
	char *pattern = instar_arena_text(arena, instar_arena_printf(arena, "%%%s%%", word));
	struct instar_sql_result result;

	for (char *c = pattern; *c; c++)
		*c = (char)(isascii(*c) && isalnum(*c) ? tolower(*c) : '%');
	/* Unlike <>, this passes over a writer's own notes by the key. */
	phrase_text(&phrase, " WHERE (owner < ", target->owner);
	phrase_text(&phrase, " OR owner > ", target->owner);
	phrase_text(&phrase, ") AND lower(value) LIKE ", pattern);
	if (session_query(target, NULL, arena, &result, err) < 0)
		return -1;
	*notes = INSTAR_NEW(arena, struct instar_foreign_note, result.row_count);
	for (size_t i = 0; i < result.row_count; i++)
		(*notes)[i] = (struct instar_foreign_note){ result.cells[3 * i], result.cells[3 * i + 1],
			result.cells[3 * i + 2] };
	return (int64_t)result.row_count;
}

int notes_write(struct instar_target *target, const char *name, const char *value, struct instar_error *err)
{
	int64_t changed = notes_update(target, name, value, NULL, err);

	if (changed != 0 || !value)
		return changed < 0 ? -1 : 0;
	struct phrase phrase = start_on_state(target, "INSERT INTO ");
	phrase_text(&phrase, " (owner, name, value) VALUES (", target->owner);
	phrase_text(&phrase, ", ", name);
	phrase_text(&phrase, ", ", value);
	phrase_put(&phrase, ")");
	return session_run(target, NULL, err) < 0 ? -1 : 0;
}

int instar_sql_save(struct instar_target *target, const char *name, const char *value, struct instar_error *err)
{
	(void)err;
	json_object_set_new(target->notes, name, value ? json_string_nocheck(value) : json_null());
	return 0;
}

int notes_write_held(struct instar_target *target, struct instar_error *err)
{
	const char *name;
	json_t *value;

	json_object_foreach (target->notes, name, value) {
		if (notes_write(target, name, json_string_value(value), err) < 0)
			return -1;
	}
	json_object_clear(target->notes);
	return 0;
}

int notes_read(struct instar_target *target, const char *name, const char **value, struct instar_error *err)
{
	struct phrase phrase = start_on_state(target, "SELECT value FROM ");
	struct instar_sql_result result;

	phrase_text(&phrase, " WHERE owner = ", target->owner);
	phrase_text(&phrase, " AND name = ", name);
	if (target->dialect->query(
		    target->connection, instar_buffer_text(&target->sql), NULL, &target->scratch, &result, err) < 0)
		return -1;
	*value = result.row_count ? result.cells[0] : NULL;
	return 0;
}

int instar_sql_load(
	struct instar_target *target, struct instar_arena *arena, struct instar_notes *notes, struct instar_error *err)
{
	struct instar_target_table *state = NULL;
	struct instar_sql_result result;

	*notes = (struct instar_notes){ 0 };
	if (target->observes && instar_sql_describe(target, arena, NULL, STATE_TABLE, &state, err) < 0)
		return -1;
	if (target->observes && !state)
		return 0;
	struct phrase phrase = start_on_state(target, "SELECT name, value FROM ");
	phrase_text(&phrase, " WHERE owner = ", target->owner);
	phrase_text(&phrase, " AND name <> ", EPOCH_NOTE);
	if (target->dialect->query(target->connection, instar_buffer_text(&target->sql), NULL, arena, &result, err) < 0)
		return -1;
	notes->count = result.row_count;
	notes->names = INSTAR_NEW(arena, const char *, notes->count);
	notes->values = INSTAR_NEW(arena, const char *, notes->count);
	for (size_t i = 0; i < notes->count; i++) {
		notes->names[i] = result.cells[2 * i];
		notes->values[i] = result.cells[2 * i + 1];
	}
	return 0;
}

int notes_open(struct instar_target *target, struct instar_error *err)
{
	struct instar_target_column columns[] = {
		{ .slot = 1, .name = "owner", .type = target->dialect->key_type, .not_null = true },
		{ .slot = 2, .name = "name", .type = target->dialect->key_type, .not_null = true },
		{ .slot = 3, .name = "value", .type = target->dialect->text_type, .not_null = true },
	};
	uint32_t key[] = { 1, 2 };
	const struct instar_target_table table = {
		.name = STATE_TABLE,
		.columns = columns,
		.column_count = INSTAR_COUNT(columns),
		.key = { key, INSTAR_COUNT(key) },
	};
	struct instar_target_table *existing;

	if (instar_sql_describe(target, &target->scratch, NULL, STATE_TABLE, &existing, err) < 0)
		return -1;
	if (existing)
		return 0;
	const char *create =
		ddl_statement(target, (struct instar_step){ .kind = INSTAR_CREATE_TABLE, .table = &table });
	if (session_statement(target, create, err) == 0)
		return 0;
	err->kind = INSTAR_RETRY; /* another writer may be creating it too */
	return -1;
}
