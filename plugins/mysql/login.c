/* login.c - complete the URL from password_file, and from an option file; what the URL says always holds */
#include "login.h"

#include "option_file.h"

#include <pwd.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum {
	DEFAULT_PORT = 3306,
	PASSWD_ENTRY_SIZE = 4096,
};

static void fill(const char **value, const char *fallback)
{
	if (!*value)
		*value = fallback;
}

static bool is_of_account(const struct url *options, const struct url *login)
{
	return !options->user || !login->user || instar_same(options->user, login->user);
}

static bool is_of_server(const struct url *options, const struct url *login)
{
	return (!options->host || strcasecmp(options->host, login->host ? login->host : "localhost") == 0) &&
		(!options->port || login->socket || options->port == (login->port ? login->port : DEFAULT_PORT));
}

static void take_credentials(struct url *login, const struct url *options)
{
	if (is_of_account(options, login))
		fill(&login->password, options->password);
	fill(&login->user, options->user);
	fill(&login->ssl_ca, options->ssl_ca);
	fill(&login->ssl_cert, options->ssl_cert);
	fill(&login->ssl_key, options->ssl_key);
	if (login->ssl_mode == SSL_UNSAID)
		login->ssl_mode = options->ssl_mode;
}

static int take_named_file(struct instar_arena *arena, const char *path, struct url *login, struct instar_error *err)
{
	struct url options;

	if (option_file_read(arena, path, &options, err) < 0)
		return -1;
	take_credentials(login, &options);
	if (login->host || login->socket)
		return 0;
	login->host = options.host;
	login->port = login->port ? login->port : options.port;
	/* As for the mysql client, a socket serves only for this host. */
	if (!options.host || strcasecmp(options.host, "localhost") == 0)
		login->socket = options.socket;
	return 0;
}

static const char *home_folder(struct instar_arena *arena)
{
	const char *home = getenv("HOME");
	struct passwd entry;
	struct passwd *found = NULL;

	if (home && *home)
		return home;
	getpwuid_r(geteuid(), &entry, INSTAR_NEW(arena, char, PASSWD_ENTRY_SIZE), PASSWD_ENTRY_SIZE, &found);
	return found ? found->pw_dir : "";
}

/* Nobody has named it, so it never says where to connect, and a password that it has for another server stays there. */
static int take_own_file(struct instar_arena *arena, struct url *login, struct instar_error *err)
{
	const char *path = instar_arena_printf(arena, "%s/.my.cnf", home_folder(arena));
	struct url options;

	if (access(path, R_OK) < 0)
		return 0;
	if (option_file_read(arena, path, &options, err) < 0)
		return -1;
	if (is_of_account(&options, login) && is_of_server(&options, login))
		take_credentials(login, &options);
	return 0;
}

static int settle_tls(struct url *login, struct instar_error *err)
{
	if (login->ssl_mode == SSL_UNSAID)
		login->ssl_mode = login->ssl_ca ? SSL_VERIFY_CA : SSL_PREFERRED;
	if (login->ssl_mode != SSL_VERIFY_CA || login->ssl_ca)
		return 0;
	instar_fail(err, INSTAR_HALT, "ssl-mode is verify_ca, and no ssl-ca is given");
	return instar_hint(err, "Add ssl-ca to \"url\". Or write verify_identity, to trust the system's authorities.");
}

int login_resolve(
	const struct instar_settings *settings, struct instar_arena *arena, struct url *login, struct instar_error *err)
{
	const char *option_file = instar_setting(settings, "option_file");

	if (url_parse(arena, instar_setting(settings, "url"), login, err) < 0)
		return -1;
	if (login->password && instar_setting(settings, "password_file")) {
		instar_fail(err, INSTAR_HALT, "both \"url\" and \"password_file\" give a password");
		return instar_hint(err, "Take it out of \"url\", and reload.");
	}
	if (!login->password && instar_setting_password(settings, arena, &login->password, err) < 0)
		return -1;
	if (option_file && take_named_file(arena, option_file, login, err) < 0)
		return -1;
	if (!option_file && !login->password && take_own_file(arena, login, err) < 0)
		return -1;
	/* The library would take one from the environment. */
	if (!login->port)
		login->port = DEFAULT_PORT;
	return settle_tls(login, err);
}
