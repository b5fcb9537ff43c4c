/* hash.c - keyed hashes of values, by OpenSSL */
#include "privacy/hash.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <string.h>

enum {
	KEY_ID_LENGTH = 16
};

void hash_bytes(const char *key, const char *bytes, size_t length, char hash[INSTAR_HASH_LENGTH])
{
	static const char digits[] = "0123456789abcdef";
	unsigned char mac[EVP_MAX_MD_SIZE];

	/* It fails only for lack of memory. */
	if (!HMAC(EVP_sha256(), key, (int)strlen(key), (const unsigned char *)bytes, length, mac, NULL))
		abort();
	for (size_t i = 0; i < INSTAR_HASH_LENGTH / 2; i++) {
		hash[2 * i] = digits[mac[i] >> 4];
		hash[2 * i + 1] = digits[mac[i] & 0xF];
	}
}

const char *hash_key_id(struct instar_arena *arena, const char *key)
{
	static const char sample[] = "instar: the id of a hash_key";
	char hash[INSTAR_HASH_LENGTH];

	hash_bytes(key, sample, strlen(sample), hash);
	return instar_arena_bytes(arena, hash, KEY_ID_LENGTH);
}
