/* complete.h - what the shells' completion asks of the binary */
#ifndef COMPLETE_H
#define COMPLETE_H

#include <stddef.h>

/* The words are a command line without "instar"; the last is being typed. Prints what it may become, one a line, with
 * any description after a tab. Returns the exit status, which is 1 where the shell should offer files instead. */
int complete_main(const char *const *words, size_t count);

#endif
