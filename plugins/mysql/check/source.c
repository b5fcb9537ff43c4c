/* source.c - check a source, for people or as a script */
#include "check/check.h"

#include <string.h>

struct script_findings {
	struct instar_findings findings;
	struct instar_buffer *script;
};

int check_source(
	const struct instar_source_options *options, struct instar_findings *findings, struct instar_error *err)
{
	struct server server;
	struct checkup checkup = { .server = &server, .findings = findings, .options = options };
	int rc = -1;

	if (server_connect(options->settings, SERVER_UNBOUND, &server, err) == 0 && checkup_start(&checkup, err) == 0 &&
		check_log(&checkup, err) == 0)
		rc = check_tables(&checkup, err);
	instar_arena_free(&checkup.arena);
	server_close(&server);
	return rc;
}

/* A table's name may have a line break, after which the rest would be SQL. */
static void put_comment(struct instar_buffer *script, const char *label, const char *text)
{
	instar_buffer_printf(script, "-- %s", label);
	for (; *text; text++)
		instar_buffer_char(script, (char)((unsigned char)*text < ' ' ? ' ' : *text));
	instar_buffer_char(script, '\n');
}

/* Whether to heed a warning is the administrator's choice, so its statement is a comment. */
static void put_finding(
	struct instar_findings *findings, enum instar_finding_kind kind, const char *text, const char *fix)
{
	struct instar_buffer *script = ((struct script_findings *)findings)->script;
	bool is_problem = kind == INSTAR_FINDING_PROBLEM;

	instar_buffer_char(script, '\n');
	put_comment(script, is_problem ? "" : "Optional: ", text);
	if (fix && is_problem && fix[strlen(fix) - 1] == ';')
		instar_buffer_printf(script, "%s\n", fix);
	else if (fix)
		put_comment(script, "", fix);
}

int check_source_script(
	const struct instar_source_options *options, struct instar_buffer *script, struct instar_error *err)
{
	struct script_findings findings = { { put_finding }, script };

	instar_buffer_put(script, "-- instar creates nothing on a MySQL or MariaDB source.\n");
	return check_source(options, &findings.findings, err);
}
