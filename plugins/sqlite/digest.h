/* digest.h - a hash of a row's values, as a function of SQL */
#ifndef SQLITE_DIGEST_H
#define SQLITE_DIGEST_H

#include "sqlite.h"

int sqlite_digest_register(sqlite3 *db); /* returns SQLite's code */
void sqlite_digest_phrase(struct instar_buffer *sql, const struct instar_operand *operands, size_t count);

#endif
