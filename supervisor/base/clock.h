/* clock.h - the time, in microseconds */
#ifndef CLOCK_H
#define CLOCK_H

#include <stdint.h>
#include <time.h>

#define MILLISECOND INT64_C(1000)
#define SECOND INT64_C(1000000)

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * SECOND + now.tv_nsec / 1000;
}

static inline int64_t clock_wall(void)
{
	return clock_read(CLOCK_REALTIME);
}

static inline int64_t clock_steady(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

#endif
