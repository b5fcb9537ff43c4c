/* stream.c - try a writer under the real service: play each case, wait, and judge the target */
#include "conform/script.h"

#include <signal.h>
#include <stdlib.h>

/* A halt would fail every later case in the same way, so it ends the trial. */
static void check(struct script *script, const struct script_table *by_columns, const char *what)
{
	struct kit *kit = script->kit;
	int (*judge)(struct script *, struct sighting *, const char *) = target_is_log(kit) ? judge_log : judge_tables;
	struct sighting sighting = { 0 };

	if (script->is_stuck)
		return;
	script->is_stuck = script_commit(script) < 0 || rig_catch_up(kit) < 0 || target_observe(kit, &sighting) < 0;
	if (script->is_stuck) {
		report_check(kit, -1, "%s%s", what, by_columns ? " every type" : "");
		report_remark("The checks after this one are not tried.");
	} else if (!by_columns) {
		report_check(kit, judge(script, &sighting, NULL), "%s", what);
	} else {
		bool is_right = judge(script, &sighting, NULL) == 0;

		for (size_t i = 1; i < by_columns->shape.column_count; i++) {
			const struct instar_column *column = &by_columns->columns[i];

			report_check(kit, is_right ? 0 : judge(script, &sighting, column->name), "%s %s", what,
				column->type.native);
		}
	}
	script->judged_count = sighting.event_count;
	script->event_count = 0;
	target_leave(kit, &sighting);
}

void stream_check(struct script *script, const char *what)
{
	check(script, NULL, what);
}

void stream_check_columns(struct script *script, const struct script_table *table, const char *what)
{
	check(script, table, what);
}

void stream_drop(struct script *script, struct script_table *table)
{
	table->is_dropped = true;
	script_change(script, table, NULL);
}

void stream_try(struct kit *kit)
{
	void (*const cases[])(struct script *) = { cases_of_values, cases_of_rows, cases_of_changes, cases_of_kills,
		cases_of_soft_delete };
	struct script script = { .kit = kit };
	struct sighting sighting;
	int rc = target_observe(kit, &sighting);

	script.judged_count = sighting.event_count;
	target_leave(kit, &sighting);
	report_remark("The writer under the service.");
	if (rc < 0 || rig_start(kit) < 0) {
		report_check(kit, -1, "the service starts");
		return;
	}
	for (size_t i = 0; i < INSTAR_COUNT(cases) && !script.is_stuck; i++)
		cases[i](&script);
	rig_stop(kit, SIGTERM);
	json_decref(script.transaction);
	free(script.events);
}
