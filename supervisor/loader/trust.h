/* trust.h - refuse a library that somebody else could have put there */
#ifndef TRUST_H
#define TRUST_H

#include <instar/error.h>

/* The message holds the way out. A file that is missing passes: loading it says why. */
int trust_check(const char *library, struct instar_error *err);

#endif
