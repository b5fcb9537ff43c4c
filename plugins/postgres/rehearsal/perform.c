/* perform.c - run a script's statements as the scratch role, and note where each one's part of the log ends */
#include "rehearsal/rehearsal.h"

#include <poll.h>
#include <string.h>

enum {
	LONGEST_STATEMENT_S = 30
};

static const unsigned char consulted_query[] = {
#include "consulted.inc"
	'\0'
};

enum depth {
	DEPTH_RUN,
	DEPTH_PARSE,
};

struct performance {
	struct scratch *scratch;
	struct instar_arena *arena;
	const char *abandoned; /* why nothing more is run; or NULL */
};

const char *perform_log_end(struct scratch *scratch, struct instar_arena *arena, struct instar_error *err)
{
	PGresult *result = pg_query(
		scratch->overseer, "SELECT last_value - (NOT is_called)::integer FROM _instar.log_id_seq", NULL, err);
	const char *end = result ? instar_arena_text(arena, PQgetvalue(result, 0, 0)) : NULL;

	PQclear(result);
	return end;
}

/* The script could switch a time-out on the server off. */
static bool await_result(PGconn *actor, int64_t deadline)
{
	struct pollfd socket = { .fd = PQsocket(actor), .events = POLLIN };

	while (source_clock() < deadline) {
		if (!PQisBusy(actor))
			return true;
		poll(&socket, 1, 1000);
		if (!PQconsumeInput(actor))
			return true;
	}
	return false;
}

/* The statement's last result; NULL if it takes too long. Rows are let go of one by one. */
static PGresult *run(PGconn *actor, const char *text, enum depth depth)
{
	int64_t deadline = source_clock() + LONGEST_STATEMENT_S * INT64_C(1000);
	PGresult *last = NULL;
	int is_sent = depth == DEPTH_RUN ? PQsendQueryParams(actor, text, 0, NULL, NULL, NULL, NULL, 0)
					 : PQsendPrepare(actor, "", text, 0, NULL);

	if (!is_sent)
		return PQmakeEmptyPGresult(actor, PGRES_FATAL_ERROR);
	PQsetSingleRowMode(actor);
	while (await_result(actor, deadline)) {
		PGresult *result = PQgetResult(actor);

		if (!result)
			return last;
		PQclear(last);
		last = result;
	}
	PQclear(last);
	return NULL;
}

static const char *explain_refusal(struct performance *performance, const PGresult *result)
{
	struct instar_error err;

	pg_fail(performance->scratch->actor, result, &err);
	if (pg_failed_with(result, "42601") && strstr(err.message, "\u00A0"))
		instar_detail(&err, "It has a no-break space, which SQL does not take for a space.");
	if (pg_failed_with(result, "42501"))
		return instar_arena_printf(performance->arena,
			"It needs a right that the rehearsal does not have, being only the owner of the schema: %s.",
			err.message);
	return instar_arena_printf(performance->arena, "The scratch database refuses it: %s.%s%s", err.message,
		err.detail[0] ? " " : "", err.detail);
}

static bool moves_savepoints(PGresult *result)
{
	const char *tag = PQcmdStatus(result);

	return instar_same(tag, "SAVEPOINT") || instar_same(tag, "RELEASE") || instar_same(tag, "ROLLBACK") ||
		instar_same(tag, "COMMIT");
}

/* Inside the script's transaction, a statement that fails takes only itself back. Returns the doubt, or NULL. */
static const char *attempt(struct performance *performance, const char *text, enum depth depth)
{
	PGconn *actor = performance->scratch->actor;
	struct instar_error ignored; /* the connection's state tells */
	bool is_guarded =
		PQtransactionStatus(actor) == PQTRANS_INTRANS && pg_execute(actor, "SAVEPOINT _instar", &ignored) == 0;
	PGresult *result = run(actor, text, depth);

	if (!result) {
		performance->abandoned = "It was not run, since a statement before it did not end.";
		return instar_arena_printf(
			performance->arena, "It did not end within %d seconds.", LONGEST_STATEMENT_S);
	}
	bool is_refused = depth == DEPTH_RUN ? !pg_succeeded(result) : pg_failed_with(result, "42601");
	const char *doubt = is_refused ? explain_refusal(performance, result) : NULL;
	if (is_guarded && PQtransactionStatus(actor) == PQTRANS_INERROR)
		pg_execute(actor, "ROLLBACK TO _instar; RELEASE _instar", &ignored);
	else if (is_guarded && !doubt && !moves_savepoints(result))
		pg_execute(actor, "RELEASE _instar", &ignored);
	if (PQstatus(actor) != CONNECTION_OK)
		performance->abandoned = "It was not run, since the connection to the scratch database was lost.";
	PQclear(result);
	return doubt;
}

/* Asked in the script's own session, which sees what it has not committed. Returns the doubt, or NULL. */
static const char *doubt_code(struct performance *performance, const char *text, enum depth depth)
{
	struct instar_error err;
	PGresult *result =
		pg_query(performance->scratch->actor, (const char *)consulted_query, PG_PARAMETERS(text), &err);
	const char *doubt = NULL;

	if (!result)
		doubt = instar_arena_printf(performance->arena, "What it reads cannot be told: %s.", err.message);
	else if (depth == DEPTH_PARSE && pg_flag(result, 0, 1))
		doubt = "It calls a routine that may run DDL, and a statement that writes rows is not run.";
	else if (!PQgetisnull(result, 0, 0))
		doubt = instar_arena_printf(performance->arena,
			"What it does may depend on the rows of %s, and the scratch database has none.",
			PQgetvalue(result, 0, 0));
	PQclear(result);
	return doubt;
}

/* What is passed over is still parsed: for want of a semicolon or a quotation mark, it may have taken in the next. */
static int perform(
	struct performance *performance, struct script *script, struct performed *statement, struct instar_error *err)
{
	const char *outline = instar_buffer_text(&script->outline);
	enum treatment treatment = triage_statement(outline, &statement->doubt);
	enum depth depth = treatment == TREATMENT_RUN || treatment == TREATMENT_RUN_CODE ? DEPTH_RUN : DEPTH_PARSE;
	bool has_code = treatment == TREATMENT_WRITE || treatment == TREATMENT_RUN_CODE;

	statement->may_write =
		has_code || (strncmp(outline, "CREATE ", strlen("CREATE ")) == 0 && strstr(outline, " AS "));
	if (treatment == TREATMENT_REFUSE || treatment == TREATMENT_CLIENT)
		return 0;
	statement->doubt = performance->abandoned ? performance->abandoned : script->problem;
	if (statement->doubt)
		return 0;
	const char *doubt = has_code ? doubt_code(performance, statement->text, depth) : NULL;
	const char *failure = attempt(performance, statement->text, depth);
	statement->doubt = failure ? failure : doubt;
	if (depth == DEPTH_PARSE)
		return 0;
	statement->log_end = perform_log_end(performance->scratch, performance->arena, err);
	return statement->log_end ? 0 : -1;
}

static void ignore_notice(void *argument, const PGresult *notice)
{
	(void)argument;
	(void)notice;
}

int perform_script(struct scratch *scratch, const char *text, struct instar_arena *arena, struct performed **first,
	struct instar_error *err)
{
	struct performance performance = { scratch, arena, NULL };
	struct script script = { .at = text, .line = 1 };
	struct performed *statement = NULL;
	int rc = 0;

	PQsetNoticeReceiver(scratch->actor, ignore_notice, NULL);
	for (struct performed **link = first; rc == 0 && script_next(&script); link = &statement->next) {
		statement = *link = INSTAR_NEW(arena, struct performed, 1);
		statement->line = script.first_line;
		statement->text = instar_arena_text(arena, instar_buffer_text(&script.text));
		rc = perform(&performance, &script, statement, err);
	}
	/* The tool that runs the script may be the one to commit. */
	if (rc == 0 && statement && !performance.abandoned && PQtransactionStatus(scratch->actor) != PQTRANS_IDLE) {
		const char *doubt = attempt(&performance, "COMMIT", DEPTH_RUN);

		statement->doubt = statement->doubt ? statement->doubt : doubt;
	}
	instar_buffer_free(&script.text);
	instar_buffer_free(&script.outline);
	return rc;
}
