/* digest.h - a hash of a row's values, which the server works out */
#ifndef DIGEST_H
#define DIGEST_H

#include <instar/sql.h>

/* Text that spells the value's bytes, or NULL, without a comma. No collation blurs it. */
void digest_put_bytes(struct instar_buffer *sql, const struct instar_operand *operand);
void digest_put(struct instar_buffer *sql, const struct instar_operand *operands, size_t count);

#endif
