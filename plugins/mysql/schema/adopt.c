/* adopt.c - take the server's own word for a table or a database */
#include "schema/private.h"

#include <string.h>

static bool is_index_of(
	const struct schema_table *table, const struct index_definition *index, const struct foreign_key *key)
{
	if (index->kind != INDEX_PLAIN || index->part_count != key->columns.count ||
		!index_starts_with(table, index, &key->columns))
		return false;
	return same_name(index->name, key->name) || same_name(index->name, index->parts[0].column);
}

/* The server does not show which indexes it made for foreign keys. A wrong guess costs a target a plain index. */
static void guess_implicit_indexes(struct schema_table *table, const struct schema_table *known)
{
	for (struct index_definition *index = table->indexes; index < table->indexes + table->index_count; index++) {
		const struct index_definition *former = known ? index_named(known, index->name) : NULL;

		for (size_t i = 0; i < table->foreign_key_count; i++)
			index->implicit |= is_index_of(table, index, &table->foreign_keys[i]);
		if (former && index->kind == INDEX_PLAIN)
			index->implicit = former->implicit;
	}
}

static struct draft *draft_for(struct edit *edit, struct table_name name)
{
	const struct schema_table *known = edit_find(edit, name);

	return known ? edit_open(edit, known) : edit_create(edit, name);
}

static void adopt_table(struct edit *edit, struct table_name name, const struct syntax *syntax)
{
	struct draft *draft = draft_for(edit, name);
	const struct schema_table *known = draft->before ? edit_copy(edit, draft->before) : NULL;
	const struct schema_table *home = edit_find(edit, (struct table_name){ name.database, NULL });
	struct schema_table *table = define_table(edit, syntax, home ? home->collation : NULL, known);

	if (!table) {
		edit_fail(edit, "it names no character set");
		return;
	}
	guess_implicit_indexes(table, known);
	draft_fill(draft, table);
	if (known)
		find_effects(edit, syntax, draft);
}

static void adopt_database(struct edit *edit, struct table_name name, const struct syntax *syntax)
{
	const struct collation *collation = resolve_encoding(edit, &syntax->options.encoding, NULL, NULL);

	if (collation)
		draft_fill(draft_for(edit, name), &(struct schema_table){ .collation = collation->name });
	else
		edit_fail(edit, "it names no character set");
}

static void adopt(struct edit *edit, struct table_name name, const char *definition)
{
	const struct flavor *flavor = &edit->schema->options.flavor;
	struct language language = { .mariadb = flavor->mariadb, .version = flavor->version };
	struct syntax *syntax = syntax_parse(edit->arena, &language, definition, strlen(definition));
	bool is_view = syntax->verb == VERB_OTHER && strstr(definition, " VIEW ");

	if (syntax->problem) {
		edit_fail(edit, "%s", syntax->problem);
	} else if (name.name && (is_view || syntax->options.is_sequence)) {
		edit_drop(edit, name);
	} else if (name.name && syntax->verb == VERB_CREATE_TABLE) {
		syntax->names[0] = name;
		adopt_table(edit, name, syntax);
	} else if (!name.name && syntax->verb == VERB_CREATE_DATABASE) {
		adopt_database(edit, name, syntax);
	} else {
		edit_fail(edit, "it defines something else");
	}
}

/* A table that is gone with no DROP came of a temporary table's RENAME, which foreign keys have wrongly followed. */
static void forget(struct edit *edit, struct table_name name)
{
	if (name.name && edit_find(edit, name))
		lose_children(edit, name);
	edit_drop(edit, name);
}

int schema_adopt(struct schema *schema, struct table_name name, const char *definition, struct instar_arena *arena,
	struct instar_change *change, struct instar_error *err)
{
	const struct statement_context context = {
		.database = name.database,
		.connection_collation = collation_named(schema->options.charsets, "utf8mb4_bin"),
		.explicit_defaults_for_timestamp = true,
		.time_zone = "+00:00",
	};
	struct edit edit = edit_start(schema, &context, arena);

	edit.adopting = true;
	name = edit_name(&edit, name);
	if (definition)
		adopt(&edit, name, definition);
	else
		forget(&edit, name);
	if (edit.problem) {
		edit_discard(&edit);
		instar_fail(err, INSTAR_HALT, "cannot understand the definition of %s%s%s", name.database,
			name.name ? "." : "", name.name ? name.name : "");
		return instar_detail(err, INSTAR_QUOTED_SQL "%s, in [%s]", edit.problem, definition);
	}
	if (definition)
		schema_follow(schema, name.database);
	edit_commit(&edit, change);
	return 0;
}
