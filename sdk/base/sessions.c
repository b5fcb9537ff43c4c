/* sessions.c - the sessions that a plugin has open on its server */
#include <instar/sessions.h>

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct instar_map names;

void instar_sessions_add(const void *connection, const char *name)
{
	pthread_mutex_lock(&lock);
	free(instar_map_put(&names, (uintptr_t)connection, instar_strdup(name)));
	pthread_mutex_unlock(&lock);
}

void instar_sessions_remove(const void *connection)
{
	pthread_mutex_lock(&lock);
	free(instar_map_remove(&names, (uintptr_t)connection));
	if (!names.count)
		instar_map_free(&names);
	pthread_mutex_unlock(&lock);
}

const char *instar_sessions_list(struct instar_arena *arena)
{
	const char *list = "";

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < names.count; i++)
		list = instar_arena_printf(arena, "%s%s%s", list, i ? "," : "", (const char *)names.entries[i].value);
	pthread_mutex_unlock(&lock);
	return list;
}
