/* loader.h - load a connector into this process */
#ifndef LOADER_H
#define LOADER_H

#include <instar/reader.h>
#include <instar/writer.h>

#define LOADER_OWN_PROGRAM "/proc/self/exe"

/* The plugin's tables at this build's size: what an older plugin lacks is NULL. */
struct loaded_plugin {
	struct instar_plugin plugin;
	struct instar_reader reader; /* its size is 0 if there is none */
	struct instar_writer writer; /* likewise */
};

/* Checks the ABI version and the callbacks that are required. The library stays loaded for good. */
int loader_open(const char *library, struct loaded_plugin *loaded, struct instar_error *err);

#endif
