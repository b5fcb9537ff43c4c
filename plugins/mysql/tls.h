/* tls.h - encrypt a connection, and know the server before it hears a user's name */
#ifndef TLS_H
#define TLS_H

#include "url.h"

#include <mysql.h>

int tls_prepare(MYSQL *mysql, const struct url *login, struct instar_error *err); /* before connecting */
int tls_check(MYSQL *mysql, const struct url *login, struct instar_error *err);   /* once connected */
/* After a failure to connect: if TLS was its cause, says so in plain words. Returns -1. */
int tls_explain(MYSQL *mysql, const struct url *login, struct instar_error *err);

#endif
