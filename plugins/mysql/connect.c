/* connect.c - open a session on MySQL or MariaDB that no setting of the server's can surprise */
#include "server.h"

#include "login.h"
#include "tls.h"

#include <instar/sessions.h>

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
};

static const char session_settings[] =
	"SET NAMES utf8mb4 COLLATE utf8mb4_bin, time_zone = '+00:00', autocommit = 1, sql_mode = 'NO_ENGINE_SUBSTITUTION',"
	" sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_safe_updates = 0, sql_auto_is_null = 0,"
	" sql_quote_show_create = 1, completion_type = 0, wait_timeout = 2147483, net_write_timeout = 2147483,"
	" lc_messages = 'en_US'";
static const char mariadb_settings[] = "SET max_statement_time = 0, idle_transaction_timeout = 0,"
				       " idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0";
static const char mysql_settings[] = "SET max_execution_time = 0, information_schema_stats_expiry = 0";

static void set_options(MYSQL *mysql, const struct url *url)
{
	const unsigned int seconds = CONNECT_SECONDS;
	const unsigned int loads = 0;
	const unsigned int protocol = url->socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
	const unsigned long largest = LARGEST_PACKET;

	mysql_optionsv(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
	mysql_optionsv(mysql, MYSQL_OPT_LOCAL_INFILE, &loads);
	mysql_optionsv(mysql, MYSQL_OPT_PROTOCOL, &protocol);
	mysql_optionsv(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &largest);
	mysql_optionsv(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
	mysql_optionsv(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "instar");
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
	set_options(server->mysql, url);
	if (tls_prepare(server->mysql, url, err) < 0)
		return -1;
	if (!mysql_real_connect(server->mysql, url->host, url->user, url->password,
		    use == SERVER_UNBOUND ? NULL : url->database, url->port, url->socket, CLIENT_FOUND_ROWS)) {
		server_fail(server, err);
		return tls_explain(server->mysql, url, err);
	}
	if (tls_check(server->mysql, url, err) < 0)
		return -1;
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
	if (login_resolve(settings, &arena, &url, err) == 0 && log_in(server, &url, use, err) == 0 &&
		learn_flavor(server, &arena, err) == 0)
		rc = server_execute(server, server->flavor.mariadb ? mariadb_settings : mysql_settings, err);
	instar_arena_free(&arena);
	if (rc < 0)
		server_close(server);
	else
		server_enlist(server);
	return rc;
}

void server_close(struct server *server)
{
	instar_sessions_remove(server->mysql);
	if (server->mysql)
		mysql_close(server->mysql);
	free(server->database);
	*server = (struct server){ 0 };
}
