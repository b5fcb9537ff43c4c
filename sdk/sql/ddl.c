/* ddl.c - the SQL text of each step of a plan */
#include "private.h"

#define REBUILT_TABLE "_instar_rebuilt"

struct script {
	struct phrase phrase;
	const char **statements;
	size_t count;
};

static void put(struct script *script, const char *text)
{
	phrase_put(&script->phrase, text);
}

static void end_statement(struct script *script)
{
	struct instar_buffer *sql = script->phrase.sql;

	if (sql->length)
		script->statements[script->count++] = instar_arena_bytes(script->phrase.arena, sql->data, sql->length);
	script->statements[script->count] = NULL;
	instar_buffer_clear(sql);
}

static void start(struct script *script, const char *verb, const struct instar_target_table *table, const char *then)
{
	end_statement(script);
	put(script, verb);
	phrase_table(&script->phrase, table);
	put(script, then);
}

static void start_on_column(struct script *script, const struct instar_step *step, const char *action, const char *then)
{
	start(script, "ALTER TABLE ", step->table, action);
	phrase_name(&script->phrase, step->column->name);
	put(script, then);
}

static void put_literal(struct script *script, const struct instar_target_column *column, const char *value)
{
	script->phrase.dialect->literal(script->phrase.sql, &column->holds, value);
}

/* Appends nothing, and returns false, if the dialect cannot say it. */
static bool put_default(struct script *script, const char *keyword, const struct instar_target_column *column,
	const struct instar_default *preset)
{
	const struct instar_dialect *dialect = script->phrase.dialect;
	const char *expression = preset->kind == INSTAR_DEFAULT_NOW ? dialect->now : dialect->random_uuid;

	if (preset->kind == INSTAR_NO_DEFAULT || (preset->kind != INSTAR_DEFAULT_VALUE && !expression))
		return false;
	put(script, keyword);
	if (preset->kind == INSTAR_DEFAULT_VALUE)
		put_literal(script, column, preset->value);
	else
		put(script, expression);
	return true;
}

static void put_definition(
	struct script *script, const struct instar_target_column *column, const struct instar_default *preset)
{
	phrase_name(&script->phrase, column->name);
	instar_buffer_printf(script->phrase.sql, " %s%s", column->type,
		instar_target_column_refuses_null(column) ? " NOT NULL" : "");
	put_default(script, " DEFAULT ", column, preset);
}

static void put_key(struct script *script, const struct instar_target_table *table)
{
	put(script, "PRIMARY KEY (");
	phrase_slots(&script->phrase, table, &table->key);
	put(script, table->key_deferrable ? ") DEFERRABLE INITIALLY DEFERRED" : ")");
}

static void create_table(struct script *script, const struct instar_target_table *table)
{
	start(script, "CREATE TABLE ", table, " (");
	for (size_t i = 0; i < table->column_count; i++) {
		put(script, i ? ", " : "");
		put_definition(script, &table->columns[i], &table->columns[i].preset);
	}
	if (!table->column_count && script->phrase.dialect->filler_column)
		put(script, script->phrase.dialect->filler_column);
	if (table->key.count && !table->key_is_pending) {
		put(script, ", ");
		put_key(script, table);
	}
	put(script, ")");
}

static void rename_table(
	struct script *script, const struct instar_target_table *table, const struct instar_target_table *into)
{
	struct instar_target_table moved = *table;

	if (!instar_same(table->namespace, into->namespace)) {
		start(script, "ALTER TABLE ", table, " SET SCHEMA ");
		phrase_name(
			&script->phrase, into->namespace ? into->namespace : script->phrase.dialect->default_namespace);
		moved.namespace = into->namespace;
	}
	if (!instar_same(table->name, into->name)) {
		start(script, "ALTER TABLE ", &moved, " RENAME TO ");
		phrase_name(&script->phrase, into->name);
	}
}

static void rebuild_table(
	struct script *script, const struct instar_target_table *from, const struct instar_target_table *into)
{
	struct instar_target_table rebuilt = *into;

	rebuilt.name = REBUILT_TABLE;
	create_table(script, &rebuilt);
	start(script, "INSERT INTO ", &rebuilt, into->column_count ? " SELECT " : " SELECT NULL");
	for (size_t i = 0; i < into->column_count; i++) {
		const struct instar_target_column *column = &into->columns[i];
		const struct instar_target_column *old = instar_target_slot(from, column->slot);

		put(script, i ? ", " : "");
		if (old)
			phrase_name(&script->phrase, old->name);
		else if (column->fill)
			put_literal(script, column, column->fill);
		else
			put(script, "NULL");
	}
	put(script, " FROM ");
	phrase_table(&script->phrase, from);
	start(script, "DROP TABLE ", from, "");
	rename_table(script, &rebuilt, into);
}

static void set_default(struct script *script, const struct instar_step *step)
{
	start_on_column(script, step, " ALTER COLUMN ", "");
	if (!put_default(script, " SET DEFAULT ", step->column, &step->column->preset))
		put(script, " DROP DEFAULT");
}

/* The rows that are there take the fill, which need not be the default of rows to come. */
static void add_column(struct script *script, const struct instar_step *step)
{
	const struct instar_target_column *column = step->column;
	struct instar_default fill = { column->fill ? INSTAR_DEFAULT_VALUE : INSTAR_NO_DEFAULT, column->fill };

	start(script, "ALTER TABLE ", step->table, " ADD COLUMN ");
	put_definition(script, column, &fill);
	if (!instar_default_equal(&fill, &column->preset))
		set_default(script, step);
}

static void retype_column(struct script *script, const struct instar_step *step, bool clearing)
{
	start_on_column(script, step, " ALTER COLUMN ", " TYPE ");
	put(script, step->column->type);
	put(script, " USING ");
	script->phrase.dialect->cast(script->phrase.sql,
		clearing ? "NULL" : phrase_column_of(&script->phrase, NULL, step->column->name), step->column, false);
}

static void create_index(struct script *script, const struct instar_step *step)
{
	const struct instar_index *shape = &step->index->shape;

	put(script, shape->unique ? "CREATE UNIQUE INDEX " : "CREATE INDEX ");
	phrase_name(&script->phrase, step->index->name);
	put(script, " ON ");
	phrase_table(&script->phrase, step->table);
	put(script, shape->native ? " " : " (");
	if (shape->native)
		put(script, shape->native);
	else
		phrase_slots(&script->phrase, step->table, &shape->columns);
	put(script, shape->native ? "" : ")");
}

/* Deletes rows, or marks them; a further condition may follow after AND. */
static void start_removal(struct script *script, const struct instar_target_table *table)
{
	const struct instar_target_column *mark = instar_target_role(table, INSTAR_MARK_DELETED);

	if (!mark) {
		start(script, script->phrase.dialect->join ? "DELETE t FROM " : "DELETE FROM ", table,
			" AS t WHERE 1 = 1");
		return;
	}
	start(script, "UPDATE ", table, " AS t");
	stage_phrase_set(&script->phrase, table, &(struct instar_stage){ 0 }, 0);
	phrase_name(&script->phrase, mark->name);
	put(script, " = ");
	put_literal(script, mark, "t");
	put(script, " WHERE NOT ");
	phrase_name(&script->phrase, mark->name);
}

void ddl_phrase_removal(const struct phrase *phrase, const struct instar_target_table *table)
{
	const char *statements[MOST_STATEMENTS + 1];

	start_removal(&(struct script){ *phrase, statements, 0 }, table);
}

void ddl_phrase_fills(const struct phrase *phrase, const struct instar_step *steps, size_t count)
{
	phrase_put(phrase, "UPDATE ");
	phrase_table(phrase, steps->table);
	for (size_t i = 0; i < count; i++) {
		phrase_put(phrase, i ? ", " : " SET ");
		phrase_name(phrase, steps[i].column->name);
		phrase_put(phrase, " = ");
		phrase_name(phrase, steps[i].old_name);
	}
}

static void sweep(
	struct script *script, const struct instar_target_table *table, const struct instar_target_table *seen)
{
	start_removal(script, table);
	put(script, " AND NOT EXISTS (SELECT 1 FROM ");
	phrase_table(&script->phrase, seen);
	for (size_t i = 0; i < seen->column_count; i++) {
		instar_buffer_printf(script->phrase.sql, "%s s.%s = %s", i ? " AND" : " AS s WHERE",
			seen->columns[i].name,
			phrase_column_of(&script->phrase, "t", instar_target_slot(table, table->key.items[i])->name));
	}
	put(script, ")");
}

static void use_seen_keys(struct script *script, const struct instar_step *step, const struct instar_target_table *seen)
{
	if (step->kind == INSTAR_SWEEP)
		sweep(script, step->table, seen);
	else
		start(script, "DROP TABLE IF EXISTS ", seen, "");
	if (step->kind == INSTAR_TRACK_KEYS)
		create_table(script, seen);
}

void ddl_statements(const struct phrase *phrase, const struct instar_step *step,
	const struct instar_target_table *seen_keys, bool clearing, const char *statements[MOST_STATEMENTS + 1])
{
	struct script script = { *phrase, statements, 0 };
	const struct instar_target_table *table = step->table;

	if (phrase->dialect->statement && phrase->dialect->statement(phrase->sql, step)) {
		end_statement(&script);
		return;
	}
	switch (step->kind) {
	case INSTAR_CREATE_TABLE:
		create_table(&script, table);
		break;
	case INSTAR_DROP_TABLE:
		start(&script, "DROP TABLE ", table, "");
		break;
	case INSTAR_RENAME_TABLE:
		rename_table(&script, table, step->into);
		break;
	case INSTAR_EMPTY_TABLE:
		if (instar_target_role(table, INSTAR_MARK_DELETED))
			start_removal(&script, table);
		else
			start(&script, phrase->dialect->truncate, table, "");
		break;
	case INSTAR_REBUILD_TABLE:
		rebuild_table(&script, table, step->into);
		break;
	case INSTAR_RESHAPE_TABLE: /* always the dialect's */
		break;
	case INSTAR_ADD_COLUMN:
		add_column(&script, step);
		break;
	case INSTAR_DROP_COLUMN:
		start_on_column(&script, step, " DROP COLUMN ", "");
		break;
	case INSTAR_RENAME_COLUMN:
		start(&script, "ALTER TABLE ", table, " RENAME COLUMN ");
		phrase_name(phrase, step->old_name);
		put(&script, " TO ");
		phrase_name(phrase, step->column->name);
		break;
	case INSTAR_RETYPE_COLUMN:
		retype_column(&script, step, clearing);
		break;
	case INSTAR_FILL_COLUMN:
		ddl_phrase_fills(phrase, step, 1);
		break;
	case INSTAR_SET_NULLABILITY:
		start_on_column(&script, step, " ALTER COLUMN ",
			instar_target_column_refuses_null(step->column) ? " SET NOT NULL" : " DROP NOT NULL");
		break;
	case INSTAR_SET_DEFAULT:
		set_default(&script, step);
		break;
	case INSTAR_DROP_KEY:
		start(&script, "ALTER TABLE ", table, " DROP CONSTRAINT ");
		phrase_name(phrase, table->key_name);
		break;
	case INSTAR_ADD_KEY:
		start(&script, "ALTER TABLE ", table, " ADD ");
		put_key(&script, table);
		break;
	case INSTAR_DROP_INDEX:
		put(&script, "DROP INDEX IF EXISTS ");
		phrase_qualified(phrase, table->namespace, step->index->name);
		break;
	case INSTAR_CREATE_INDEX:
		create_index(&script, step);
		break;
	case INSTAR_TRACK_KEYS:
	case INSTAR_SWEEP:
	case INSTAR_FORGET_KEYS:
		if (seen_keys)
			use_seen_keys(&script, step, seen_keys);
		break;
	}
	end_statement(&script);
}

const char *ddl_statement(struct instar_target *target, struct instar_step step)
{
	struct phrase phrase = phrase_start(target);
	const char *statements[MOST_STATEMENTS + 1];

	ddl_statements(&phrase, &step, NULL, false, statements);
	return statements[0];
}

struct instar_target_index ddl_sweep_index(struct instar_arena *arena, const struct instar_target_table *table,
	const struct instar_target_table *seen_keys)
{
	return (struct instar_target_index){
		.name = instar_arena_printf(arena, "%s_key", seen_keys->name),
		.shape.columns = table->key,
	};
}
