/* points.c - fail at the points of <instar/fault.h>
 *
 * The file $INSTAR_FAULTS/POINT arms a point for as many strikes as it has bytes: in the service, and in the
 * workers of the pipeline "shop". Each counts its own strikes, as the length of POINT@WORKER. The first time that a
 * process passes the point it gets an error, and the next time it is killed there; the next two strikes wait for the
 * second pass, and so on. */
#include <instar/fault.h>

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MOST_POINTS = 64
};

static const char *worker;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct passes {
	const char *point;
	long count;
} passes[MOST_POINTS];

__attribute__((constructor)) static void name_worker(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "run") == 0)
		worker = "service";
	else if (argc > 3 && strcmp(argv[1], "worker") == 0 && strcmp(argv[2], "shop") == 0)
		worker = argv[3];
}

static struct passes *passes_of(const char *point)
{
	struct passes *found = passes;

	while (found->point && found->point != point)
		found++;
	found->point = point;
	return found;
}

static long length_of(const char *path)
{
	struct stat status;

	return stat(path, &status) < 0 ? 0 : status.st_size;
}

/* Returns the strike's number, or 0. */
static long strike(const char *folder, const char *point)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, point);
	long wanted = length_of(path);
	snprintf(path, sizeof(path), "%s/%s@%s", folder, point, worker);
	long struck = wanted ? length_of(path) : 0;
	if (struck >= wanted || ++passes_of(point)->count <= struck / 2)
		return 0;
	passes_of(point)->count = 0;
	FILE *tally = fopen(path, "ae");
	if (!tally || fputc('.', tally) == EOF || fclose(tally) == EOF)
		abort();
	return struck + 1;
}

int instar_fault_hook(const char *point, struct instar_error *err)
{
	const char *folder = getenv("INSTAR_FAULTS");

	if (!folder || !worker)
		return 0;
	pthread_mutex_lock(&mutex);
	long number = strike(folder, point);
	pthread_mutex_unlock(&mutex);
	if (!number)
		return 0;
	if (number % 2 == 0)
		kill(getpid(), SIGKILL);
	return instar_fail(err, INSTAR_RETRY, "a fault at %s", point);
}
