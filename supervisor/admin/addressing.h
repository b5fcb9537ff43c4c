/* addressing.h - the target and the table that a command names */
#ifndef ADDRESSING_H
#define ADDRESSING_H

#include "admin/admin.h"

bool actions_is_addressed(const struct request *request, const struct child *writer); /* each, without --target */
/* These set the request's error if there is no such one. */
bool actions_check_target(struct request *request);
enum status actions_find_followed_table(struct request *request, uint64_t *table_id);

#endif
