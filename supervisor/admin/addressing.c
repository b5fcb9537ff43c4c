/* addressing.c - the target and the table that a command names */
#include "admin/addressing.h"

bool actions_is_addressed(const struct request *request, const struct child *writer)
{
	const char *name = request->invocation.options[OPTION_TARGET];

	return !name || instar_same(name, writer->target->name);
}

bool actions_check_target(struct request *request)
{
	for (size_t i = 0; i < request->pipeline->config->target_count; i++) {
		if (actions_is_addressed(request, &request->pipeline->writers[i]))
			return true;
	}
	request_fail(request, STATUS_USAGE, "pipeline %s has no target \"%s\"", request->pipeline->config->name,
		request->invocation.options[OPTION_TARGET]);
	return false;
}

enum status actions_find_followed_table(struct request *request, uint64_t *table_id)
{
	json_t *table = request_table(request, NULL);
	enum status status = table ? STATUS_DONE : STATUS_FAILED;

	*table_id = instar_json_id(table, "id");
	if (table && !instar_json_flag(table, "selected"))
		status = request_fail(
			request, STATUS_FAILED, "table %s is not followed", request->invocation.arguments[1]);
	json_decref(table);
	return status;
}
