/* tls.c - TLS as ssl-mode asks
 *
 * Unless it is to verify the host's name, the library logs in without TLS where the server offers none. It has no
 * option against that, but lets a client bring its own first step of authentication, which comes after the server's
 * greeting and before any answer. Ours stops there, or else offers nothing, and the server then names its own method.
 */
#include "tls.h"

#include <errmsg.h>
#include <mysql/plugin_auth.h>
#include <threads.h>
#include <unistd.h>

#define GUARD_NAME "instar_tls_guard"

/* The interface of <mysql/client_plugin.h>, which cannot be included: it needs a header that is not installed. */
enum {
	AUTHENTICATION_PLUGIN = 2,
	AUTHENTICATION_INTERFACE = 0x0100,
};

struct authentication_plugin {
	struct st_mysql_client_plugin header;
	int (*authenticate_user)(MYSQL_PLUGIN_VIO *channel, MYSQL *mysql);
};

static bool offers_tls(const MYSQL *mysql)
{
	return mysql->server_capabilities & CLIENT_SSL;
}

static int stop_unless_offered(MYSQL_PLUGIN_VIO *channel, MYSQL *mysql)
{
	return offers_tls(mysql) && channel->write_packet(channel, NULL, 0) == 0 ? CR_OK : CR_ERROR;
}

static void register_guard(void)
{
	static struct authentication_plugin guard = {
		.header = { .type = AUTHENTICATION_PLUGIN,
			.interface_version = AUTHENTICATION_INTERFACE,
			.name = GUARD_NAME },
		.authenticate_user = stop_unless_offered,
	};
	MYSQL *mysql = mysql_init(NULL);

	if (!mysql)
		return;
	mysql_client_register_plugin(mysql, &guard.header);
	mysql_close(mysql);
}

static int check_file(const char *option, const char *path, struct instar_error *err)
{
	return path && access(path, R_OK) < 0 ? instar_fail_errno(err, "cannot read %s %s", option, path) : 0;
}

int tls_prepare(MYSQL *mysql, const struct url *login, struct instar_error *err)
{
	static once_flag registered = ONCE_FLAG_INIT;
	const my_bool encrypts = (my_bool)(login->ssl_mode != SSL_DISABLED);
	const my_bool verifies = (my_bool)(login->ssl_mode == SSL_VERIFY_IDENTITY);

	mysql_optionsv(mysql, MYSQL_OPT_SSL_ENFORCE, &encrypts);
	mysql_optionsv(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
	if (!encrypts)
		return 0;
	if (check_file("ssl-ca", login->ssl_ca, err) < 0 || check_file("ssl-cert", login->ssl_cert, err) < 0 ||
		check_file("ssl-key", login->ssl_key, err) < 0)
		return -1;
	mysql_optionsv(mysql, MYSQL_OPT_SSL_CA, login->ssl_ca);
	mysql_optionsv(mysql, MYSQL_OPT_SSL_CERT, login->ssl_cert);
	mysql_optionsv(mysql, MYSQL_OPT_SSL_KEY, login->ssl_key);
	if (login->ssl_mode < SSL_REQUIRED)
		return 0;
	call_once(&registered, register_guard);
	mysql_optionsv(mysql, MYSQL_DEFAULT_AUTH, GUARD_NAME);
	return 0;
}

static int fail_unoffered(struct instar_error *err)
{
	instar_fail(err, INSTAR_RETRY, "the server does not offer TLS");
	return instar_hint(err, "Give the server a certificate, or change ssl-mode in \"url\" and reload.");
}

int tls_check(MYSQL *mysql, const struct url *login, struct instar_error *err)
{
	return login->ssl_mode >= SSL_REQUIRED && !mysql_get_ssl_cipher(mysql) ? fail_unoffered(err) : 0;
}

int tls_explain(MYSQL *mysql, const struct url *login, struct instar_error *err)
{
	if (login->ssl_mode >= SSL_REQUIRED && mysql->server_capabilities && !offers_tls(mysql))
		return fail_unoffered(err);
	if (mysql_errno(mysql) != CR_SSL_CONNECTION_ERROR)
		return -1;
	return instar_hint(err,
		"The server's certificate must be in date, come from the authority in ssl-ca, and for verify_identity name the host \"%s\". Those in ssl-cert and ssl-key must be a pair that the server trusts.",
		login->host ? login->host : "localhost");
}
