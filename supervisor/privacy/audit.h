/* audit.h - find privacy rules that name nothing, and so would let through what they were meant to hold back */
#ifndef PRIVACY_AUDIT_H
#define PRIVACY_AUDIT_H

#include "config/config.h"
#include "privacy/known.h"

bool audit_rules_are_private(const struct instar_rules *rules); /* any in `map` is */

/* These report a problem for each name that is not known, and a warning for a wildcard that matches nothing yet. */
void audit_source(
	const struct source_config *source, const struct known_table *known, struct instar_findings *findings);
void audit_target(const struct source_config *source, const struct target_config *target,
	const struct known_table *known, struct instar_findings *findings);

#endif
