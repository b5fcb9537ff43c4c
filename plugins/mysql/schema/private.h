/* private.h - what the parts of the schema share */
#ifndef SCHEMA_PRIVATE_H
#define SCHEMA_PRIVATE_H

#include "ddl/syntax.h"
#include "schema/schema.h"

/* A table never changes once it is stored: a new version is read from its notes. */
struct stored_table {
	struct instar_arena arena;
	struct schema_table *table;
	const char *notes;
};

struct stored_tables {
	struct stored_table *items; /* sorted by name */
	size_t count;
};

struct schema {
	struct schema_options options;
	struct instar_arena arena;
	struct instar_names followed;
	struct stored_tables tables;
	struct stored_tables databases;
	uint64_t revision;
};

/* A table that a statement is changing. */
struct draft {
	const struct schema_table *before; /* NULL for a new one */
	struct schema_table *table;        /* NULL once dropped */
	struct instar_table_change change;
};

/* One statement's work, which reaches the schema whole or not at all. */
struct edit {
	struct schema *schema;
	const struct statement_context *context;
	struct instar_arena *arena;
	bool adopting; /* the statement is SHOW CREATE's */
	struct instar_map drafts;
	const struct schema_table **listed; /* by edit_tables() */
	size_t listed_room;
	uint64_t next_id;
	const char *problem;
};

/* A column while its table is altered. */
struct slot {
	struct schema_column column;
	const char *former_name;                    /* NULL for a new column */
	const struct column_definition *definition; /* NULL unless this statement defines it */
};

/* One CREATE TABLE or ALTER TABLE. Its clauses name what the table had before any of them. */
struct alteration {
	struct edit *edit;
	const struct syntax *syntax;
	const struct schema_table *old;      /* empty for CREATE TABLE */
	const struct schema_table *namesake; /* whose column ids an adopted table takes, or NULL */
	struct schema_table *table;
	struct slot *slots;
	size_t slot_count;
};

/* names.c */
bool same_name(const char *a, const char *b); /* of a column, an index or a constraint; false for NULL */
int compare_table_names(const struct schema *schema, struct table_name a, struct table_name b);
const char *stored_name(const struct schema *schema, struct instar_arena *arena, const char *name);
struct table_name name_of(const struct schema_table *table);
struct schema_column *column_named(const struct schema_table *table, const char *name);
struct schema_column *column_numbered(const struct schema_table *table, uint32_t id);
const struct index_definition *index_named(const struct schema_table *table, const char *name);
bool index_starts_with(
	const struct schema_table *table, const struct index_definition *index, const struct instar_ids *columns);
const struct foreign_key *foreign_key_named(const struct schema_table *table, const char *name);
struct instar_ids columns_among(
	struct instar_arena *arena, const struct schema_table *table, const struct instar_names *words);
const struct clause *clause_about(const struct syntax *syntax, enum clause_kind kind, const char *name);
bool has_clause(const struct syntax *syntax, enum clause_kind kind);

/* schema.c */
const struct stored_table *store_find(const struct schema *schema, struct table_name name);
bool store_add(struct schema *schema, uint64_t id, struct table_name name, const char *notes);
void store_remove(struct schema *schema, struct table_name name);

/* notes.c */
const char *table_to_notes(struct instar_arena *arena, const struct schema_table *table); /* all but its id and name */
struct schema_table *table_from_notes(
	struct instar_arena *arena, uint64_t id, struct table_name name, const char *notes);

/* model.c */
const struct instar_table *table_to_model(
	const struct schema *schema, struct instar_arena *arena, const struct schema_table *table, const char *notes);

/* edit.c */
struct edit edit_start(struct schema *schema, const struct statement_context *context, struct instar_arena *arena);
void edit_fail(struct edit *edit, const char *format, ...) INSTAR_PRINTF(2);
bool edit_is_mariadb(const struct edit *edit);
struct table_name edit_name(const struct edit *edit, struct table_name written);
const struct schema_table *edit_find(const struct edit *edit, struct table_name name);
const struct schema_table **edit_tables(struct edit *edit); /* all there are now, and NULL; until the next call */
struct draft *edit_open(struct edit *edit, const struct schema_table *table);
struct draft *edit_create(struct edit *edit, struct table_name name);
struct schema_table *edit_copy(const struct edit *edit, const struct schema_table *table);
void draft_fill(struct draft *draft, const struct schema_table *definition);
void edit_drop(struct edit *edit, struct table_name name);
void edit_discard(struct edit *edit);
void edit_commit(struct edit *edit, struct instar_change *change); /* appends to it */

/* tables.c */
void create_table(struct edit *edit, const struct syntax *syntax);
void alter_table(struct edit *edit, const struct syntax *syntax);
void rename_table(struct edit *edit, struct table_name from, struct table_name to);

/* objections.c: these fail the edit of an untried statement */
void object_to_statement(struct edit *edit, const struct syntax *syntax);
void object_to_rename(struct edit *edit, struct table_name from, struct table_name to, bool may_lack);
void object_to_outcome(struct edit *edit);

/* alteration.c */
struct schema_table *define_table(struct edit *edit, const struct syntax *syntax, const char *database_collation,
	const struct schema_table *namesake);
struct schema_table *redefine_table(struct edit *edit, const struct syntax *syntax, const struct schema_table *old);

/* conditions.c */
const char *index_label(const struct index_definition *index); /* the name that IF NOT EXISTS looks for */
struct syntax *settle_conditions(
	struct instar_arena *arena, const struct syntax *syntax, const struct schema_table *old);

/* columns.c */
void alter_columns(struct alteration *alteration);

/* definition.c */
void define_column(struct alteration *alteration, struct slot *slot);
void define_default(const struct edit *edit, struct schema_column *column, const struct expression *expression);
void imply_timestamp_defaults(struct alteration *alteration);

/* types.c */
const struct collation *resolve_encoding(
	struct edit *edit, const struct encoding *encoding, const char *inherited, const char *outer);
struct column_type resolve_type(struct edit *edit, const struct column_definition *definition, const char *inherited,
	const struct collation *conversion);
void convert_type(const struct edit *edit, struct column_type *type, const struct collation *collation);
uint32_t character_size(const struct edit *edit, const struct column_type *type);

/* indexes.c */
void alter_indexes(struct alteration *alteration);

/* foreign_keys.c */
void alter_foreign_keys(struct alteration *alteration);
void follow_renamed_columns(struct edit *edit, struct table_name parent, const struct syntax *syntax);
void follow_renamed_parent(struct edit *edit, struct table_name from, struct table_name to);
void lose_children(struct edit *edit, struct table_name parent);
void rename_generated_constraints(struct edit *edit, struct schema_table *table, const char *new_name);

/* repertoire.c */
bool charset_is_wide(const char *charset); /* even ASCII takes more than a byte */
bool charset_is_utf8(const char *charset);
bool is_ascii(const char *text, size_t length);
bool survives(const struct expression *text, const char *charset, size_t *characters);

/* literals.c, literal_numbers.c and literal_times.c give a value in the model's spelling; or NULL, or false, unless
 * it is certain. */
const char *literal_value(const struct edit *edit, const struct column_type *type, const struct expression *literal);
const char *implicit_value(const struct edit *edit, const struct column_type *type);
bool put_number_literal(const struct edit *edit, struct instar_buffer *text, const struct column_type *type,
	const struct expression *literal);
bool put_time_literal(const struct edit *edit, struct instar_buffer *text, const struct column_type *type,
	const struct expression *literal);
const char *current_time_value(const struct edit *edit, const struct column_type *type);

/* effects.c */
void find_effects(const struct edit *edit, const struct syntax *syntax, struct draft *draft);

#endif
