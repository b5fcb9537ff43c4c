/* hash.h - keyed hashes of values */
#ifndef PRIVACY_HASH_H
#define PRIVACY_HASH_H

#include <instar/privacy.h>

struct hasher;

struct hasher *hasher_new(const char *key);
void hasher_free(struct hasher *hasher); /* takes NULL too */
/* The HMAC-SHA-256 of the bytes, in lower-case hexadecimal. */
void hasher_digest(struct hasher *hasher, const char *bytes, size_t length, char hash[INSTAR_HASH_LENGTH]);

/* Text that tells keys apart, and reveals no more of one than a hashed value does. */
const char *hash_key_id(struct instar_arena *arena, const char *key);

#endif
