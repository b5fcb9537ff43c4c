/* server.c - connect to MySQL or MariaDB, and turn its errors into ours */
#include "server.h"

#include "url.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
	OLDEST_MARIADB = 100500,
	OLDEST_MYSQL = 80000,
	CONNECT_SECONDS = 10,
	LARGEST_PACKET = 1024 * 1024 * 1024,
	MYSQL_IDLE_DISCONNECT = 4031,
};

static const char session_settings[] =
	"SET NAMES utf8mb4 COLLATE utf8mb4_bin, time_zone = '+00:00', autocommit = 1, sql_mode = 'NO_ENGINE_SUBSTITUTION',"
	" sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_safe_updates = 0, sql_auto_is_null = 0,"
	" sql_quote_show_create = 1, completion_type = 0, wait_timeout = 2147483, net_write_timeout = 2147483,"
	" lc_messages = 'en_US'";
static const char mariadb_settings[] = "SET max_statement_time = 0, idle_transaction_timeout = 0,"
				       " idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0";
static const char mysql_settings[] = "SET max_execution_time = 0, information_schema_stats_expiry = 0";

static bool lacks_privilege(unsigned int code)
{
	return code == ER_DBACCESS_DENIED_ERROR || code == ER_TABLEACCESS_DENIED_ERROR ||
		code == ER_COLUMNACCESS_DENIED_ERROR || code == ER_SPECIFIC_ACCESS_DENIED_ERROR;
}

static enum instar_error_kind kind_of(unsigned int code, const char *sqlstate)
{
	static const unsigned int passing[] = { ER_CANT_CREATE_FILE, ER_CANT_DELETE_FILE, ER_DISK_FULL,
		ER_ERROR_ON_READ, ER_ERROR_ON_WRITE, ER_GET_ERRNO, ER_OUTOFMEMORY, ER_CON_COUNT_ERROR,
		ER_OUT_OF_RESOURCES, ER_BAD_DB_ERROR, ER_RECORD_FILE_FULL, ER_HOST_IS_BLOCKED, ER_HOST_NOT_PRIVILEGED,
		ER_ERROR_DURING_COMMIT, ER_TOO_MANY_USER_CONNECTIONS, ER_LOCK_WAIT_TIMEOUT, ER_LOCK_TABLE_FULL,
		ER_LOCK_DEADLOCK, ER_USER_LIMIT_REACHED, ER_OPTION_PREVENTS_STATEMENT, ER_QUERY_INTERRUPTED,
		ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, ER_MUST_CHANGE_PASSWORD, ER_READ_ONLY_MODE,
		ER_CONNECTION_KILLED, MYSQL_IDLE_DISCONNECT };
	bool is_of_system = code < ER_ERROR_FIRST; /* the server could not use a file, or did not answer */
	bool is_of_client = code >= CR_MIN_ERROR && code <= CR_MAX_ERROR;
	bool is_of_login = strncmp(sqlstate, "08", 2) == 0 || strncmp(sqlstate, "28", 2) == 0;

	if (code == ER_NET_PACKET_TOO_LARGE)
		return INSTAR_HALT;
	if (is_of_system || is_of_client || is_of_login || lacks_privilege(code))
		return INSTAR_RETRY;
	for (size_t i = 0; i < INSTAR_COUNT(passing); i++) {
		if (code == passing[i])
			return INSTAR_RETRY;
	}
	return code == ER_DUP_ENTRY || code == ER_DUP_ENTRY_WITH_KEY_NAME ? INSTAR_CONFLICT : INSTAR_HALT;
}

int server_fail(const struct server *server, struct instar_error *err)
{
	unsigned int code = mysql_errno(server->mysql);

	instar_fail(err, kind_of(code, mysql_sqlstate(server->mysql)), "%s",
		code ? mysql_error(server->mysql) : "the server closed the connection");
	if (lacks_privilege(code))
		instar_hint(err, "Grant that to the user in \"url\".");
	else if (code == ER_ACCESS_DENIED_ERROR)
		instar_hint(err,
			"Correct the user and password in \"url\" and reload, or set that password with ALTER USER.");
	else if (code == ER_BAD_DB_ERROR)
		instar_hint(err, "Create the database, or correct \"url\" and reload.");
	else if (code == ER_NET_PACKET_TOO_LARGE)
		instar_hint(err, "Raise the server's max_allowed_packet.");
	return -1;
}

int server_execute(struct server *server, const char *sql, struct instar_error *err)
{
	if (mysql_query(server->mysql, sql) != 0)
		return server_fail(server, err);
	mysql_free_result(mysql_store_result(server->mysql));
	return mysql_errno(server->mysql) ? server_fail(server, err) : 0;
}

static void keep_rows(MYSQL_RES *result, struct instar_arena *arena, struct server_rows *rows)
{
	rows->row_count = mysql_num_rows(result);
	rows->column_count = mysql_num_fields(result);
	rows->cells = INSTAR_NEW(arena, struct instar_value, rows->row_count * rows->column_count);

	struct instar_value *cell = rows->cells;
	for (MYSQL_ROW row = mysql_fetch_row(result); row; row = mysql_fetch_row(result)) {
		const unsigned long *lengths = mysql_fetch_lengths(result);

		for (size_t i = 0; i < rows->column_count; i++, cell++) {
			if (row[i])
				*cell = (struct instar_value){ instar_arena_bytes(arena, row[i], lengths[i]),
					(uint32_t)lengths[i], INSTAR_PRESENT };
		}
	}
}

int server_query(struct server *server, const char *sql, struct instar_arena *arena, struct server_rows *rows,
	struct instar_error *err)
{
	*rows = (struct server_rows){ 0 };
	if (mysql_query(server->mysql, sql) != 0)
		return server_fail(server, err);
	MYSQL_RES *result = mysql_store_result(server->mysql);
	if (!result)
		return mysql_errno(server->mysql) ? server_fail(server, err) : 0;
	keep_rows(result, arena, rows);
	mysql_free_result(result);
	return 0;
}

const char *server_cell(const struct server_rows *rows, size_t row, size_t column)
{
	if (row >= rows->row_count || column >= rows->column_count)
		return NULL;
	return rows->cells[row * rows->column_count + column].data;
}

uint64_t server_number(const struct server_rows *rows, size_t row, size_t column)
{
	const char *text = server_cell(rows, row, column);

	return text ? strtoull(text, NULL, 10) : 0;
}

void server_put_name(struct instar_buffer *sql, const char *database, const char *name)
{
	if (database) {
		instar_buffer_quote(sql, '`', database);
		instar_buffer_char(sql, '.');
	}
	instar_buffer_quote(sql, '`', name);
}

void server_put_text(struct instar_buffer *sql, const char *text, size_t length)
{
	char *start = instar_buffer_reserve(sql, 2 * length + 2);
	char *out = start;

	*out++ = '\'';
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\'')
			*out++ = '\'';
		else if (text[i] == '\\' || text[i] == '\0')
			*out++ = '\\';
		*out++ = (char)(text[i] ? text[i] : '0');
	}
	*out++ = '\'';
	sql->length += (size_t)(out - start);
}

const char *server_text(struct instar_arena *arena, const char *text)
{
	struct instar_buffer sql = { 0 };

	server_put_text(&sql, text, strlen(text));
	const char *literal = instar_arena_bytes(arena, sql.data, sql.length);
	instar_buffer_free(&sql);
	return literal;
}

const char *server_name(struct instar_arena *arena, const char *database, const char *name)
{
	struct instar_buffer sql = { 0 };

	server_put_name(&sql, database, name);
	const char *quoted = instar_arena_bytes(arena, sql.data, sql.length);
	instar_buffer_free(&sql);
	return quoted;
}

static void set_options(MYSQL *mysql, const struct url *url, enum server_use use)
{
	const unsigned int seconds = CONNECT_SECONDS;
	const unsigned int loads = use == SERVER_LOADING;
	const unsigned int protocol = url->socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
	const unsigned long largest = LARGEST_PACKET;
	const my_bool encrypts = (my_bool)(url->ssl_mode != SSL_DISABLED);
	const my_bool verifies = (my_bool)(url->ssl_mode == SSL_VERIFY_IDENTITY);

	mysql_optionsv(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
	mysql_optionsv(mysql, MYSQL_OPT_LOCAL_INFILE, &loads);
	mysql_optionsv(mysql, MYSQL_OPT_PROTOCOL, &protocol);
	mysql_optionsv(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &largest);
	mysql_optionsv(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
	mysql_optionsv(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "instar");
	mysql_optionsv(mysql, MYSQL_OPT_SSL_ENFORCE, &encrypts);
	mysql_optionsv(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
	if (!encrypts)
		return;
	mysql_optionsv(mysql, MYSQL_OPT_SSL_CA, url->ssl_ca);
	mysql_optionsv(mysql, MYSQL_OPT_SSL_CERT, url->ssl_cert);
	mysql_optionsv(mysql, MYSQL_OPT_SSL_KEY, url->ssl_key);
}

/* A server that has vanished is noticed within a minute. These fail on a Unix socket, which needs none. */
static void probe_when_idle(int descriptor)
{
	setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ 20 }, sizeof(int));
	setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ 10 }, sizeof(int));
	setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPCNT, &(int){ 4 }, sizeof(int));
}

uint32_t server_version_number(const char *text)
{
	uint32_t number = 0;

	for (int part = 0; part < 3; part++) {
		char *end;

		number = number * 100 + (uint32_t)strtoul(text, &end, 10);
		text = *end == '.' ? end + 1 : end;
	}
	return number;
}

static int learn_flavor(struct server *server, struct instar_arena *arena, struct instar_error *err)
{
	struct server_rows rows;

	if (server_query(server, "SELECT @@version, @@lower_case_table_names", arena, &rows, err) < 0)
		return -1;
	const char *version = server_cell(&rows, 0, 0);
	const char *folding = server_cell(&rows, 0, 1);
	if (!version || !folding)
		return instar_fail(err, INSTAR_RETRY, "the server does not tell its version");
	server->flavor = (struct flavor){
		.mariadb = strstr(version, "MariaDB") != NULL,
		.version = server_version_number(version),
		.lower_case_table_names = (uint32_t)strtoul(folding, NULL, 10),
	};
	if (server->flavor.version < (server->flavor.mariadb ? OLDEST_MARIADB : OLDEST_MYSQL))
		return instar_fail(err, INSTAR_HALT, "the server is older than %s",
			server->flavor.mariadb ? "MariaDB 10.5" : "MySQL 8.0");
	return 0;
}

static int log_in(struct server *server, const struct url *url, enum server_use use, struct instar_error *err)
{
	server->mysql = mysql_init(NULL);
	if (!server->mysql)
		return instar_fail(err, INSTAR_RETRY, "cannot start the MariaDB client library");
	set_options(server->mysql, url, use);
	if (!mysql_real_connect(server->mysql, url->host, url->user, url->password, url->database, url->port,
		    url->socket, CLIENT_FOUND_ROWS))
		return server_fail(server, err);
	if (url->ssl_mode >= SSL_REQUIRED && !mysql_get_ssl_cipher(server->mysql)) {
		instar_fail(err, INSTAR_RETRY, "the server does not offer TLS");
		return instar_hint(err, "Give the server a certificate, or change ssl-mode in \"url\" and reload.");
	}
	probe_when_idle(mysql_get_socket(server->mysql));
	server->database = instar_strdup(url->database);
	return server_execute(server, session_settings, err);
}

int server_connect(
	const struct instar_settings *settings, enum server_use use, struct server *server, struct instar_error *err)
{
	struct instar_arena arena = { 0 };
	struct url url;
	int rc = -1;

	*server = (struct server){ 0 };
	if (url_parse(&arena, instar_setting(settings, "url"), &url, err) == 0 && log_in(server, &url, use, err) == 0 &&
		learn_flavor(server, &arena, err) == 0)
		rc = server_execute(server, server->flavor.mariadb ? mariadb_settings : mysql_settings, err);
	instar_arena_free(&arena);
	if (rc < 0)
		server_close(server);
	return rc;
}

void server_close(struct server *server)
{
	if (server->mysql)
		mysql_close(server->mysql);
	free(server->database);
	*server = (struct server){ 0 };
}
