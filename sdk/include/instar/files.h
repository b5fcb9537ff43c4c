/* files.h - for a connector that writes to a file of this machine */
#ifndef INSTAR_FILES_H
#define INSTAR_FILES_H

#include <instar/plugin.h>

/* For examine(): reports what would keep this user from writing the file, or from making others beside it. */
void instar_examine_file(const char *path, struct instar_findings *findings);

#endif
