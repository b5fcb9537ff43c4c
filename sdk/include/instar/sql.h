/* sql.h - the one engine behind every SQL target
 *
 * The engine holds rows back, reduces them to their net effect, and applies that with set-based statements. A
 * connector brings a dialect, opens a connection, and puts the functions below in its instar_writer. */
#ifndef INSTAR_SQL_H
#define INSTAR_SQL_H

#include <instar/compare.h>

struct instar_sql_connection; /* the connector's own */

/* Rows that a statement reads as the relation `s`, with the columns c0, c1 and so on. */
struct instar_stage {
	const struct instar_value **rows;
	size_t row_count;
	size_t *picks;                               /* column c of row r is rows[r][picks[c]] */
	const struct instar_target_column **columns; /* where each is headed */
	size_t column_count;
};

struct instar_sql_result {
	const char **cells; /* row by row; NULL for NULL */
	size_t row_count;
	size_t column_count;
};

/* A value of a column: in the table, or from the stage as cast() makes it exactly. */
struct instar_operand {
	const char *expression;
	const struct instar_target_column *column;
};

/* Where DDL commits by itself, it starts the name of a table or column that the next flush drops. */
#define INSTAR_DISCARDED_PREFIX "_instar_old_"

struct instar_dialect {
	char quote;
	const char *default_namespace; /* NULL where a table needs none */
	const char *begin;
	const char *truncate; /* followed by the table */
	/* Followed by the name of a temporary table that may not exist. It commits nothing. */
	const char *drop_temporary;
	const char *key_type; /* for short text that is compared exactly */
	const char *text_type;
	const char *now;           /* as a default; NULL if there is none */
	const char *random_uuid;   /* likewise */
	const char *const *row_id; /* hidden columns that tell equal rows apart; ends with NULL */
	const char *join; /* as in UPDATE s JOIN t SET and DELETE t FROM s JOIN t; NULL for UPDATE t SET ... FROM s */
	const char *filler_column; /* defined in a table that has no other; NULL if it needs none */
	bool stamps_updates;       /* an UPDATE may put the time in a timestamp column that it does not set */

	void (*literal)(struct instar_buffer *sql, const struct instar_type *type, const char *value);
	/* The relation `s`, after FROM. */
	void (*stage)(struct instar_buffer *sql, size_t column_count);
	/* `expression` as a value for the column. Unless `exactly`, a value that is too long must fail, not be cut. */
	void (*cast)(struct instar_buffer *sql, const char *expression, const struct instar_target_column *column,
		bool exactly);
	/* A condition that the two are the same value or both NULL, for any type. */
	void (*same)(struct instar_buffer *sql, const char *left, const char *right);

	/* `stage` may be NULL. Returns the number of rows changed. A broken unique constraint is INSTAR_CONFLICT. */
	int64_t (*run)(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage,
		struct instar_error *err);
	/* Likewise, `stage` may be NULL. */
	int (*query)(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage,
		struct instar_arena *arena, struct instar_sql_result *result, struct instar_error *err);
	int (*describe)(struct instar_sql_connection *connection, struct instar_arena *arena, const char *namespace,
		const char *name, struct instar_target_table **table, struct instar_error *err);
	void (*close)(struct instar_sql_connection *connection);
	/* The hexadecimal digits of a column of bytes, or of text in UTF-8. */
	void (*hex)(struct instar_buffer *sql, const char *expression, const struct instar_target_column *column);
	/* A hash of these values, NULLs included, as a bigint of 60 bits or more that is not negative. It is equal for
	 * a value of the stage and the one that the column would store for it; no collation blurs it. */
	void (*digest)(struct instar_buffer *sql, const struct instar_operand *operands, size_t count);

	/* The rest is optional. */

	/* The bulk path: inserts the stage into `into`, a table with its column list. Returns the count. */
	int64_t (*load)(struct instar_sql_connection *connection, const char *into, const struct instar_stage *stage,
		struct instar_error *err);
	/* Makes what the steps rely on, such as namespaces and types; and removes what they have left unused. */
	int (*before_plan)(
		struct instar_sql_connection *connection, const struct instar_plan *plan, struct instar_error *err);
	int (*after_plan)(
		struct instar_sql_connection *connection, const struct instar_plan *plan, struct instar_error *err);
	/* The statements that restore what others have attached to a table, which a rebuild would lose. */
	int (*attachments)(struct instar_sql_connection *connection, struct instar_arena *arena, const char *name,
		struct instar_sql_result *statements, struct instar_error *err);
	/* Appends the one statement of a step that it spells in its own way, or returns false. It must for
	 * INSTAR_RESHAPE_TABLE. An index that it cannot have is no statement. */
	bool (*statement)(struct instar_buffer *sql, const struct instar_step *step);
	/* Appends AND and a condition, if `=` on this key column could take two of the source's keys for one. */
	void (*tell_keys_apart)(struct instar_buffer *sql, const char *left, const char *right,
		const struct instar_target_column *column);
	/* Instead of `row_id` and same(): deletes copies of each row of the stage, whose last two columns are its
	 * number and how many. A late column also matches NULL, after the rows that match exactly. Returns how many
	 * went. If `is_gathered`, the rows are those that gather_copies() was given, and the stage has only the
	 * columns. */
	int64_t (*delete_copies)(struct instar_sql_connection *connection, const struct instar_target_table *table,
		const struct instar_stage *stage, bool is_gathered, struct instar_error *err);
	/* With delete_copies(): keeps such a stage, which has no late column, on the server until then. */
	int (*gather_copies)(struct instar_sql_connection *connection, const struct instar_target_table *table,
		const struct instar_stage *stage, bool is_first, struct instar_error *err);
	/* Only where DDL commits by itself, and the engine is to undo it: text that any DDL on the table changes, and
	 * nothing else does; empty if there is no such table. open() must have ended any earlier writer's statements.
	 */
	int (*definition)(struct instar_sql_connection *connection, struct instar_arena *arena, const char *namespace,
		const char *name, const char **text, struct instar_error *err);
	/* As run(), without waiting for the answer. Nothing but send() and receive() follows until it is received. */
	int (*send)(struct instar_sql_connection *connection, const char *sql, const struct instar_stage *stage,
		struct instar_error *err);
	/* How many rows each statement that was sent has changed; -1 from the one on that `err` is about. */
	int (*receive)(
		struct instar_sql_connection *connection, int64_t *counts, size_t count, struct instar_error *err);
	const char *insert_option; /* between the columns of an INSERT and its SELECT */
};

/* Owns the connection from here on, also on failure. */
int instar_sql_open(const struct instar_dialect *dialect, struct instar_sql_connection *connection,
	const struct instar_target_options *options, struct instar_target **target, struct instar_error *err);
struct instar_sql_connection *instar_sql_connection_of(const struct instar_target *target);
void instar_sql_close(struct instar_target *target);
int instar_sql_load(
	struct instar_target *target, struct instar_arena *arena, struct instar_notes *notes, struct instar_error *err);
int instar_sql_save(struct instar_target *target, const char *name, const char *value, struct instar_error *err);
int instar_sql_write(struct instar_target *target, const struct instar_target_table *table,
	const struct instar_target_row *row, struct instar_error *err);
int instar_sql_settle(struct instar_target *target, struct instar_error *err);
int instar_sql_flush(struct instar_target *target, struct instar_error *err);
int instar_sql_describe(struct instar_target *target, struct instar_arena *arena, const char *namespace,
	const char *name, struct instar_target_table **table, struct instar_error *err);
int instar_sql_has_rows(
	struct instar_target *target, const struct instar_target_table *table, struct instar_error *err);
int instar_sql_alter(struct instar_target *target, const struct instar_plan *plan, struct instar_error *err);
int64_t instar_sql_amend(struct instar_target *target, const struct instar_matches *matches,
	const struct instar_ids *sets, struct instar_error *err);
int instar_sql_find(struct instar_target *target, const struct instar_matches *matches, struct instar_arena *arena,
	struct instar_found *found, struct instar_error *err);
int instar_sql_has_orphans(struct instar_target *target, const struct instar_matches *matches,
	const struct instar_target_table *parent, const struct instar_ids *referenced, struct instar_error *err);
int instar_sql_record_losses(
	struct instar_target *target, const struct instar_losses *losses, struct instar_error *err);
int instar_sql_scan(struct instar_target *target, const struct instar_target_table *table, struct instar_arena *arena,
	struct instar_found *found, struct instar_error *err);
int64_t instar_sql_search_others(struct instar_target *target, const char *word, struct instar_arena *arena,
	struct instar_foreign_note **notes, struct instar_error *err);
int instar_sql_overrule(struct instar_target *target, const struct instar_foreign_note *note, struct instar_error *err);
void instar_sql_render(
	const struct instar_dialect *dialect, const struct instar_plan *plan, struct instar_buffer *text);
extern const struct instar_comparer instar_sql_comparer;

/* The members of an instar_writer that the engine fills. */
#define INSTAR_SQL_CALLBACKS                                                                                           \
	.close = instar_sql_close, .load = instar_sql_load, .save = instar_sql_save, .write = instar_sql_write,        \
	.settle = instar_sql_settle, .flush = instar_sql_flush, .describe = instar_sql_describe,                       \
	.has_rows = instar_sql_has_rows, .alter = instar_sql_alter, .amend = instar_sql_amend,                         \
	.find = instar_sql_find, .has_orphans = instar_sql_has_orphans, .record_losses = instar_sql_record_losses,     \
	.scan = instar_sql_scan, .comparer = &instar_sql_comparer, .search_others = instar_sql_search_others,          \
	.overrule = instar_sql_overrule

#endif
