/* vitals.h - whether a worker's threads are getting anywhere */
#ifndef VITALS_H
#define VITALS_H

#include <stdbool.h>
#include <stdint.h>

/* Of the thread that is worst off. */
struct vitals {
	unsigned still_looks; /* in a row that have found it asleep, and no byte sent */
	int64_t spin;         /* the CPU time that it has used with no wait and no file read or written */
	bool waits_for_disk;
	bool is_main_still;
};

/* The calling thread is looked at from the one to the other. */
void vitals_enter(void);
void vitals_leave(void);

/* Compares with the look before. */
struct vitals vitals_look(void);

#endif
