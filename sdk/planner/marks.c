/* marks.c - the columns that a write mode adds to every table */
#include "private.h"

static const struct mark {
	enum instar_column_role role;
	enum instar_write_mode write_mode;
	const char *name;
	struct instar_type type;
	const char *preset;
} marks[] = {
	{ INSTAR_MARK_OP, INSTAR_APPEND, "_instar_op", { .kind = INSTAR_TEXT, .size = 6 }, NULL },
	{ INSTAR_MARK_POSITION, INSTAR_APPEND, "_instar_position",
		{ .kind = INSTAR_TEXT, .size = INSTAR_POSITION_SIZE }, NULL },
	{ INSTAR_MARK_TIME, INSTAR_APPEND, "_instar_commit_time", { .kind = INSTAR_TIMESTAMPTZ, .scale = 6 }, NULL },
	{ INSTAR_MARK_DELETED, INSTAR_SOFT_DELETE, "_instar_deleted", { .kind = INSTAR_BOOL }, "f" },
};

bool marks_is_unwanted(enum instar_column_role role, enum instar_write_mode write_mode)
{
	for (size_t i = 0; i < INSTAR_COUNT(marks); i++) {
		if (marks[i].role == role)
			return marks[i].write_mode != write_mode;
	}
	return false;
}

void marks_bind(const struct instar_planner *planner, struct instar_binding *binding)
{
	for (size_t i = 0; i < INSTAR_COUNT(marks); i++) {
		struct instar_target_column *column = shape_column_named(planner, &binding->table, marks[i].name);

		if (column && column->role != INSTAR_FOLLOWING && marks[i].write_mode == binding->write_mode) {
			column->role = marks[i].role;
			column->source_type = marks[i].type;
		}
	}
}

void marks_add(struct evolution *evolution)
{
	marks_bind(evolution->planner, evolution->binding);
	for (size_t i = 0; i < INSTAR_COUNT(marks); i++) {
		const struct mark *mark = &marks[i];

		if (mark->write_mode != evolution->binding->write_mode ||
			instar_target_role(evolution->table, mark->role))
			continue;
		struct instar_target_column *column = evolve_append_column(evolution, mark->name);
		column->role = mark->role;
		column->type = shape_type_for(evolution->planner, NULL, &mark->type);
		column->holds = mark->type;
		column->source_type = mark->type;
		if (mark->preset) {
			column->fill = mark->preset;
			column->not_null = true;
			column->preset = (struct instar_default){ INSTAR_DEFAULT_VALUE, mark->preset };
		}
	}
}
