/* fault.h - named points at which a test build fails
 *
 * The tests link instar with a hook that crashes, or returns an error, at a point of their choice. Without the hook a
 * point costs one comparison. The part of a name before its dash says which work leads there. */
#ifndef INSTAR_FAULT_H
#define INSTAR_FAULT_H

#include <instar/error.h>

__attribute__((weak, visibility("default"))) int instar_fault_hook(const char *point, struct instar_error *err);

static inline int instar_fault(const char *point, struct instar_error *err)
{
	return instar_fault_hook ? instar_fault_hook(point, err) : 0;
}

#endif
