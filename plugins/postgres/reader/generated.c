/* generated.c - compute the generated columns that the WAL leaves out
 *
 * Their expressions are immutable, so the source gives the same value now as it stored then. */
#include "reader/source.h"

/* The expression runs with the reader's rights, so no lesser role may have written any of it. */
static const char vet_query[] =
	"SELECT name FROM ("
	"  SELECT oid::regproc::text, proowner FROM pg_proc WHERE oid = ANY ($1::oid[])"
	"  UNION ALL SELECT oid::regtype::text, typowner FROM pg_type"
	"  WHERE oid = ANY ($1::oid[]) AND typtype <> 'e' AND NOT EXISTS ("
	"    SELECT FROM pg_type element WHERE element.oid = pg_type.typelem AND element.typtype = 'e')"
	") used (name, owner) JOIN pg_roles r ON r.oid = owner WHERE NOT r.rolsuper AND r.rolname <> current_user";

/* The query goes by names, and another role's function or domain may have taken one of them since. */
static const char names_query[] =
	"SELECT ARRAY(SELECT oid::regprocedure::text FROM pg_proc WHERE oid = ANY ($1::oid[]) AND oid >= 16384"
	"  UNION SELECT oid::regtype::text FROM pg_type WHERE oid = ANY ($1::oid[]) AND oid >= 16384"
	"  ORDER BY 1) = $2::text[]";

static int vet(struct instar_source *source, const struct instar_table *table, struct generator *generator,
	struct instar_error *err)
{
	const char *column = table->columns[generator->column].name;
	PGresult *result = pg_query(source->control, vet_query, PG_PARAMETERS(generator->objects), err);

	if (!result)
		return -1;
	generator->vetted = !PQntuples(result);
	if (!generator->vetted) {
		instar_fail(err, INSTAR_HALT, "cannot compute generated column \"%s\" of %s.%s", column,
			table->namespace, table->name);
		instar_detail(err, "It uses %s, which belongs to another role and would run with instar's rights.",
			PQgetvalue(result, 0, 0));
		instar_hint(err,
			"Give that to instar's role or a superuser, or add \"%s.%s.%s\" to the source's \"omit\".",
			table->namespace, table->name, column);
	}
	PQclear(result);
	return generator->vetted ? 0 : -1;
}

/* What the expression names may have been dropped or renamed since; but then the table has changed too. */
static int explain_failure(struct instar_source *source, const struct instar_table *table,
	const struct generator *generator, struct instar_error *err)
{
	struct instar_error cause = *err;
	const char *column = table->columns[generator->column].name;
	int is_current = cause.kind == INSTAR_RETRY ? -1 : vouch_is_current(source, table, err);

	if (is_current <= 0)
		return is_current;
	instar_fail(err, INSTAR_HALT, "cannot compute generated column \"%s\" of %s.%s: %s", column, table->namespace,
		table->name, cause.message);
	return instar_hint(err,
		"Give its functions a search_path of their own and resume, or add \"%s.%s.%s\" to the source's \"omit\".",
		table->namespace, table->name, column);
}

static int check_names(struct instar_source *source, const struct generator *generator, struct instar_error *err)
{
	if (instar_same(generator->names, "{}"))
		return 0;
	PGresult *result =
		pg_query(source->control, names_query, PG_PARAMETERS(generator->objects, generator->names), err);
	int rc = result ? 0 : -1;

	if (result && !pg_flag(result, 0, 0))
		rc = instar_fail(err, INSTAR_HALT, "a function or type that it uses has been dropped or renamed");
	PQclear(result);
	return rc;
}

static int compute(struct instar_source *source, const struct instar_table *table, const struct generator *generator,
	struct instar_value *image, struct instar_error *err)
{
	const char **inputs = INSTAR_NEW(&source->generated, const char *, generator->input_count);

	for (size_t i = 0; i < generator->input_count; i++) {
		const struct instar_value *value = &image[generator->inputs[i]];

		if (value->state == INSTAR_UNCHANGED)
			return 0;
		if (value->state == INSTAR_PRESENT)
			inputs[i] = instar_arena_bytes(&source->generated, value->data, value->length);
	}
	if (check_names(source, generator, err) < 0)
		return explain_failure(source, table, generator, err);
	PGresult *result = PQexecParams(
		source->control, generator->query, (int)generator->input_count, NULL, inputs, NULL, NULL, 0);
	int rc = 1;
	if (!pg_succeeded(result)) {
		pg_fail(source->control, result, err);
		rc = explain_failure(source, table, generator, err);
	} else {
		image[generator->column] = instar_value_of(PQgetisnull(result, 0, 0)
				? NULL
				: instar_arena_text(&source->generated, PQgetvalue(result, 0, 0)));
	}
	PQclear(result);
	return rc;
}

int generated_compute(
	struct instar_source *source, struct relation *relation, struct instar_value *image, struct instar_error *err)
{
	for (size_t i = 0; i < relation->generator_count; i++) {
		struct generator *generator = &relation->generators[i];

		if (!generator->vetted && vet(source, relation->table, generator, err) < 0)
			return -1;
		int rc = compute(source, relation->table, generator, image, err);
		if (rc <= 0)
			return rc;
	}
	return 1;
}
