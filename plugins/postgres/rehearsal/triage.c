/* triage.c - tell by a statement's outline whether to run it
 *
 * This guards nothing but PREPARE TRANSACTION: whatever else would last, the server refuses to the scratch role. What
 * is passed over here changes no table's shape, and would fail for want of rights, roles or rows. */
#include "rehearsal/rehearsal.h"

#include <fnmatch.h>

/* The first that matches holds. */
static const struct rule {
	const char *pattern; /* for fnmatch() with its extensions, in which a backslash is itself */
	enum treatment treatment;
	const char *refusal;
} rules[] = {
	{ "\\@(ECHO|QECHO|WARN|TIMING|PSET|RESTRICT|UNRESTRICT|SET ON_ERROR_STOP|SET VERBOSITY|SET ECHO) *",
		TREATMENT_CLIENT, NULL },
	{ "*\\*", TREATMENT_REFUSE, "It is a command of psql's, and plan runs none." },
	{ "@(PREPARE TRANSACTION|COMMIT PREPARED|ROLLBACK PREPARED) *", TREATMENT_REFUSE,
		"A prepared transaction would outlast the rehearsal." },

	{ "@(INSERT|UPDATE|DELETE|MERGE|COPY) *", TREATMENT_WRITE, NULL },
	{ "WITH * @(INSERT INTO|UPDATE * SET|DELETE FROM|MERGE INTO) *", TREATMENT_WRITE, NULL },
	{ "@(DO|CALL|SELECT|WITH|EXECUTE) *", TREATMENT_RUN_CODE, NULL },

	{ "@(GRANT|REVOKE|COMMENT|SECURITY LABEL|REASSIGN OWNED|ALTER DEFAULT PRIVILEGES) *", TREATMENT_PASS, NULL },
	{ "@(CREATE|ALTER|DROP) @(ROLE|USER|GROUP|POLICY) *", TREATMENT_PASS, NULL },
	{ "@(VACUUM|ANALYZE|ANALYSE|CLUSTER|REINDEX|CHECKPOINT|REFRESH|NOTIFY|LISTEN|DROP RULE) *", TREATMENT_PASS,
		NULL },
	{ "@(SET|RESET) ?(LOCAL |SESSION )@(ROLE|SESSION AUTHORIZATION|SESSION_REPLICATION_ROLE|TRANSACTION|"
	  "CLIENT_ENCODING|NAMES|STATEMENT_TIMEOUT) *",
		TREATMENT_PASS, NULL },
	/* There may be more to it than the rules below see, and a column may be called "owner". */
	{ "ALTER *@(,| RENAME )*", TREATMENT_RUN, NULL },
	{ "ALTER * OWNER TO *", TREATMENT_PASS, NULL },
	{ "ALTER @(TABLE|INDEX) * @(SET TABLESPACE *|DISABLE TRIGGER ALL |ENABLE TRIGGER ALL )", TREATMENT_PASS, NULL },
};

enum treatment triage_statement(const char *outline, const char **refusal)
{
	for (size_t i = 0; i < INSTAR_COUNT(rules); i++) {
		*refusal = rules[i].refusal;
		if (fnmatch(rules[i].pattern, outline, FNM_EXTMATCH | FNM_NOESCAPE) == 0)
			return rules[i].treatment;
	}
	return TREATMENT_RUN;
}
