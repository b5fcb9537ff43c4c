/* conform.h - `instar conform`: put a plugin through the conformance kit, and print TAP */
#ifndef CONFORM_H
#define CONFORM_H

#include "cli/commands.h"

#include <instar/plugin.h>

enum status conform_command(const struct invocation *invocation);

/* The source that plays the kit's script. A plugin that is a link to this program stands for it. */
extern const struct instar_plugin conform_source_plugin;

#endif
