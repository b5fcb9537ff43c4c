/* undo.c - a transaction over DDL that commits by itself
 *
 * Before a statement runs, the one that takes it back is committed to a note. The flush that commits the checkpoint
 * voids them all; a writer that finds any runs them, last first, and so meets the tables as its checkpoint has them.
 * Only the last entry can be in doubt. The note then has its table's definition from before, which tells whether the
 * statement ran. Nothing is destroyed on the way: what is to go is renamed, and dropped after the flush. */
#include "private.h"

#include <instar/fault.h>

#include <string.h>
#include <xxhash.h>

/* Stored by number. */
enum phase {
	PHASE_SETTLED,
	PHASE_DOING,   /* the last entry's statement may not have run */
	PHASE_UNDOING, /* the last entry may have been undone */
	PHASE_COMMITTED,
};

static json_t *last_entry(const struct instar_target *target)
{
	return json_array_get(target->undo, json_array_size(target->undo) - 1);
}

static void pop(struct instar_target *target)
{
	json_array_remove(target->undo, json_array_size(target->undo) - 1);
}

static void push(struct instar_target *target, const struct undoable *action)
{
	json_t *entry = json_object();

	instar_json_set_text(entry, "namespace", action->table->namespace);
	instar_json_set_text(entry, "table", action->table->name);
	instar_json_set_text(entry, "undo", action->undo);
	instar_json_set_flag(entry, "discards", action->discards);
	json_array_append_new(target->undo, entry);
}

static int digest_last_table(struct instar_target *target, uint64_t *digest, struct instar_error *err)
{
	const json_t *entry = last_entry(target);
	const char *text;

	if (target->dialect->definition(target->connection, &target->scratch, instar_json_text(entry, "namespace"),
		    instar_json_text(entry, "table"), &text, err) < 0)
		return -1;
	*digest = XXH3_64bits(text, strlen(text));
	return 0;
}

static int record(struct instar_target *target, enum phase phase, uint64_t digest, struct instar_error *err)
{
	json_t *note = json_pack("{sO}", "entries", target->undo);

	instar_json_set_int(note, "phase", phase);
	instar_json_set_id(note, "digest", digest);
	const char *text = json_array_size(target->undo) ? instar_json_dump(&target->scratch, note) : NULL;
	json_decref(note);
	return notes_write(target, UNDO_NOTE, text, err) < 0 ? -1 : session_commit(target, err);
}

static int begin_doubt(struct instar_target *target, enum phase phase, uint64_t *digest, struct instar_error *err)
{
	return digest_last_table(target, digest, err) < 0 ? -1 : record(target, phase, *digest, err);
}

static int end_doubt(struct instar_target *target, enum phase phase, uint64_t before, struct instar_error *err)
{
	uint64_t now;

	if (digest_last_table(target, &now, err) < 0)
		return -1;
	bool has_run = now != before;
	if (has_run == (phase == PHASE_UNDOING))
		pop(target);
	return record(target, PHASE_SETTLED, 0, err);
}

int undo_run(struct instar_target *target, const struct undoable *action, struct instar_error *err)
{
	uint64_t before;

	if (!action->statement)
		return 0;
	push(target, action);
	if (begin_doubt(target, PHASE_DOING, &before, err) < 0 || instar_fault("ddl-noted", err) < 0)
		return -1;
	if (session_statement(target, action->statement, err) == 0)
		return instar_fault("ddl-ran", err) < 0 ? -1 : end_doubt(target, PHASE_DOING, before, err);
	if (err->kind == INSTAR_RETRY)
		return -1;
	pop(target);
	record(target, PHASE_SETTLED, 0, err);
	return -1;
}

int undo_commit_rows(struct instar_target *target, const struct undoable *action, struct instar_error *err)
{
	push(target, action);
	return record(target, PHASE_SETTLED, 0, err);
}

int undo_back_to(struct instar_target *target, size_t depth, struct instar_error *err)
{
	while (json_array_size(target->undo) > depth) {
		const char *statement = instar_json_text(last_entry(target), "undo");
		uint64_t before;

		if (begin_doubt(target, PHASE_UNDOING, &before, err) < 0 || instar_fault("undo-noted", err) < 0)
			return -1;
		if (statement && session_statement(target, statement, err) < 0) {
			if (err->kind != INSTAR_RETRY)
				instar_hint(err, "Remove what stands in its way, or do as much by hand, and resume.");
			return instar_context(err, "cannot take back a schema change that was cut short");
		}
		pop(target);
		if (instar_fault("undo-ran", err) < 0 || record(target, PHASE_SETTLED, 0, err) < 0)
			return -1;
	}
	return 0;
}

static bool is_discarded(const char *name)
{
	return strncmp(name, INSTAR_DISCARDED_PREFIX, strlen(INSTAR_DISCARDED_PREFIX)) == 0;
}

void undo_omit_discarded(struct instar_target_table *table)
{
	size_t count = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		if (!is_discarded(table->columns[i].name))
			table->columns[count++] = table->columns[i];
	}
	table->column_count = count;
}

/* It goes by what is there, and so is safe to repeat. */
static int drop_discarded(struct instar_target *target, const json_t *entry, struct instar_error *err)
{
	const char *namespace = instar_json_text(entry, "namespace");
	const char *name = instar_json_text(entry, "table");
	struct instar_target_table *table;

	if (target->dialect->describe(target->connection, &target->scratch, namespace, name, &table, err) < 0)
		return -1;
	if (!table)
		return 0;
	table->namespace = namespace;
	table->name = name;
	struct instar_target_table rest = *table;
	rest.columns = INSTAR_NEW(&target->scratch, struct instar_target_column, table->column_count);
	for (size_t i = 0; i < table->column_count; i++)
		rest.columns[i] = table->columns[i];
	undo_omit_discarded(&rest);
	if (!is_discarded(name) && rest.column_count == table->column_count)
		return 0;

	enum instar_step_kind kind = is_discarded(name) ? INSTAR_DROP_TABLE : INSTAR_RESHAPE_TABLE;
	return session_statement(target,
		ddl_statement(target, (struct instar_step){ .kind = kind, .table = table, .into = &rest }), err);
}

static int drop_all_discarded(struct instar_target *target, struct instar_error *err)
{
	for (; json_array_size(target->undo); pop(target)) {
		const json_t *entry = last_entry(target);

		if (instar_json_flag(entry, "discards") && drop_discarded(target, entry, err) < 0)
			return -1;
		if (instar_fault("ddl-discard", err) < 0)
			return -1;
	}
	return record(target, PHASE_SETTLED, 0, err);
}

int undo_commit(struct instar_target *target, struct instar_error *err)
{
	int rc = record(target, PHASE_COMMITTED, 0, err) < 0 ? -1 : drop_all_discarded(target, err);

	instar_arena_free(&target->scratch);
	return rc;
}

int undo_recover(struct instar_target *target, struct instar_error *err)
{
	const char *text;

	json_array_clear(target->undo);
	if (notes_read(target, UNDO_NOTE, &text, err) < 0)
		return -1;
	if (!text)
		return 0;
	json_t *note = instar_json_parse(text);
	int64_t phase = instar_json_int(note, "phase");
	uint64_t before = instar_json_id(note, "digest");
	json_array_extend(target->undo, json_object_get(note, "entries"));
	json_decref(note);

	if (!json_array_size(target->undo) || phase < PHASE_SETTLED || phase > PHASE_COMMITTED) {
		json_array_clear(target->undo);
		return instar_fail(err, INSTAR_HALT,
			"the note \"undo\" in _instar_state is damaged, or from a newer version of instar");
	}
	if (phase == PHASE_COMMITTED)
		return drop_all_discarded(target, err);
	if (phase != PHASE_SETTLED && end_doubt(target, (enum phase)phase, before, err) < 0)
		return -1;
	return undo_back_to(target, 0, err);
}
