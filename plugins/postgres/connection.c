/* connection.c - connect to PostgreSQL, and turn its errors into ours */
#include "postgres.h"

#include <ctype.h>
#include <string.h>

enum {
	OLDEST_SERVER = 130000
};

/* A commit that is not flushed could be lost after the journal has let go of it, and no reader would see a marker. */
static const char session_settings[] =
	"SET search_path = pg_catalog; SET datestyle = 'ISO, YMD'; SET intervalstyle = postgres; SET timezone = 'UTC';"
	"SET extra_float_digits = 3; SET bytea_output = hex; SET lc_monetary = 'C'; SET standard_conforming_strings = on;"
	"SET quote_all_identifiers = off; SET array_nulls = on; SET xmloption = content; SET row_security = off;"
	"SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET jit = off;"
	"SET default_transaction_isolation = 'read committed'; SET client_min_messages = error;"
	"SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('idle_session_timeout', 'transaction_timeout');"
	"SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'";

static const char *field(const PGresult *result, int code)
{
	return result ? PQresultErrorField(result, code) : NULL;
}

bool pg_failed_with(const PGresult *result, const char *sqlstate)
{
	return instar_same(field(result, PG_DIAG_SQLSTATE), sqlstate);
}

bool pg_succeeded(const PGresult *result)
{
	return PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK;
}

static enum instar_error_kind kind_of(const char *sqlstate)
{
	/* Connections, transaction state, logins, missing databases, deadlocks, resources, locks, shutdowns, I/O. */
	static const char *const passing[] = { "08", "25", "28", "3D", "40", "42501", "53", "55006", "55P03", "57",
		"58" };

	if (!sqlstate)
		return INSTAR_RETRY;
	for (size_t i = 0; i < INSTAR_COUNT(passing); i++) {
		if (strncmp(sqlstate, passing[i], strlen(passing[i])) == 0)
			return INSTAR_RETRY;
	}
	return instar_same(sqlstate, "23505") || instar_same(sqlstate, "23P01") ? INSTAR_CONFLICT : INSTAR_HALT;
}

/* libpq's own messages run over several indented lines. */
static void make_one_line(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		if (!isspace((unsigned char)*in))
			*out++ = *in;
		else if (out > text && in[1] && !isspace((unsigned char)in[1]))
			*out++ = ' ';
	}
	*out = '\0';
}

int pg_fail(PGconn *connection, const PGresult *result, struct instar_error *err)
{
	const char *message = field(result, PG_DIAG_MESSAGE_PRIMARY);
	const char *detail = field(result, PG_DIAG_MESSAGE_DETAIL);
	const char *hint = field(result, PG_DIAG_MESSAGE_HINT);
	bool connected = PQstatus(connection) == CONNECTION_OK;

	instar_fail(err, connected ? kind_of(field(result, PG_DIAG_SQLSTATE)) : INSTAR_RETRY, "%s",
		message ? message : PQerrorMessage(connection));
	make_one_line(err->message);
	if (!err->message[0])
		instar_fail(err, INSTAR_RETRY, "the server closed the connection");
	if (detail)
		instar_detail(err, "%s", detail);
	if (hint && err->kind == INSTAR_RETRY)
		instar_hint(err, "%s", hint);
	if (pg_failed_with(result, "42501") && !hint)
		instar_hint(err, "Grant that to the role in \"url\".");
	return -1;
}

PGresult *pg_query(PGconn *connection, const char *sql, const char *const *parameters, struct instar_error *err)
{
	int count = 0;

	while (parameters && parameters[count])
		count++;
	PGresult *result =
		count ? PQexecParams(connection, sql, count, NULL, parameters, NULL, NULL, 0) : PQexec(connection, sql);
	if (pg_succeeded(result))
		return result;
	pg_fail(connection, result, err);
	PQclear(result);
	return NULL;
}

int pg_execute(PGconn *connection, const char *sql, struct instar_error *err)
{
	PGresult *result = pg_query(connection, sql, NULL, err);
	int rc = result ? 0 : -1;

	PQclear(result);
	return rc;
}

bool pg_flag(const PGresult *result, int row, int column)
{
	return PQgetvalue(result, row, column)[0] == 't';
}

void pg_qualified(struct instar_buffer *sql, const char *schema, const char *name)
{
	instar_buffer_quote(sql, '"', schema);
	instar_buffer_char(sql, '.');
	instar_buffer_quote(sql, '"', name);
}

/* libpq would quote the URL in its message, or take the end of a password that holds @ or / for a host or port. */
static int check_url(const char *url, struct instar_error *err)
{
	const char *scheme_end = strstr(url, "://");
	PQconninfoOption *options = PQconninfoParse(url, NULL);
	bool valid = options != NULL;

	for (const PQconninfoOption *option = options; option && option->keyword; option++) {
		if (option->val && instar_same(option->keyword, "port"))
			valid &= strspn(option->val, "0123456789, ") == strlen(option->val);
	}
	PQconninfoFree(options);
	if (valid && scheme_end) {
		const char *rest = scheme_end + strlen("://");
		const char *second = rest + strcspn(rest, "@/");

		valid = !*second || second[1 + strcspn(second + 1, "@?")] != '@';
	}
	if (valid)
		return 0;
	instar_fail(err, INSTAR_HALT, "\"url\" is not a PostgreSQL connection string");
	return instar_hint(err,
		"Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE. In a password, write @ as %%40, / as %%2F and %% as %%25.");
}

static void explain_refusal(PGconn *connection, struct instar_error *err)
{
	pg_fail(connection, NULL, err);
	if (strstr(err->message, "password"))
		instar_hint(err,
			"Correct the user and password in \"url\" and reload, or set that password with ALTER ROLE.");
	else if (strstr(err->message, "pg_hba.conf"))
		instar_hint(err, "Let this host in with a line in the server's pg_hba.conf.");
	else if (strstr(err->message, "max_wal_senders"))
		instar_hint(err, "Raise max_wal_senders, and restart the server.");
}

PGconn *pg_connect(const struct instar_settings *settings, bool replication, struct instar_error *err)
{
	const char *url = instar_setting(settings, "url");
	/* The URL overrides what stands before it. */
	const char *const keywords[] = { "fallback_application_name", "connect_timeout", "keepalives_idle",
		"keepalives_interval", "keepalives_count", "dbname", "client_encoding", "replication", NULL };
	const char *const values[] = { "instar", "10", "20", "10", "4", url, "UTF8", replication ? "database" : "false",
		NULL };

	if (check_url(url, err) < 0)
		return NULL;
	PGconn *connection = PQconnectdbParams(keywords, values, 1);
	if (PQstatus(connection) != CONNECTION_OK)
		explain_refusal(connection, err);
	else if (PQserverVersion(connection) < OLDEST_SERVER)
		instar_fail(err, INSTAR_HALT, "the server is older than PostgreSQL 13");
	else if (pg_execute(connection, session_settings, err) == 0)
		return connection;
	PQfinish(connection);
	return NULL;
}
