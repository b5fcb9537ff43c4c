/* url.h - where a server is, and how to log in */
#ifndef URL_H
#define URL_H

#include <instar/memory.h>

enum ssl_mode {
	SSL_UNSAID,
	SSL_DISABLED,
	SSL_PREFERRED,
	SSL_REQUIRED,
	SSL_VERIFY_CA,
	SSL_VERIFY_IDENTITY,
};

struct url {
	const char *user;
	const char *password;
	const char *host;
	unsigned int port;
	const char *database;
	const char *socket;
	enum ssl_mode ssl_mode;
	const char *ssl_ca;
	const char *ssl_cert;
	const char *ssl_key;
};

/* What is not given is NULL or 0. The error quotes no part of the text. */
int url_parse(struct instar_arena *arena, const char *text, struct url *url, struct instar_error *err);
bool url_take_port(struct url *url, const char *text); /* false if it is none */
/* One of those that follow the ?. Returns 1, or 0 if there is none of that name. */
int url_take_option(struct url *url, const char *name, const char *value, struct instar_error *err);

#endif
