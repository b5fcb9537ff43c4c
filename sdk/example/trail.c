/* trail.c - an example writer: an audit trail in a file, with a line of tab-separated fields for each event
 *
 *   position  insert  "public_orders"  null  {"id":1,"item":"tea"}
 *   position  schema  "public_orders"  "ALTER TABLE orders ADD note text"
 *
 * A writer must commit its events together with the host's notes. The SDK's ledger does that for a file, which leaves
 * only the format to be written here. */
#include <instar/image.h>
#include <instar/ledger.h>
#include <instar/value.h>

#include <string.h>

static const char *const op_names[] = { "read", "insert", "update", "delete" };

static struct instar_buffer start_line(const struct instar_origin *origin, const char *op, const char *table)
{
	struct instar_buffer line = { 0 };
	char position[INSTAR_POSITION_SIZE];

	instar_position_text(origin, position);
	instar_buffer_printf(&line, "%s\t%s\t", position, op);
	instar_json_string(&line, table, strlen(table)); /* a name may hold a tab */
	instar_buffer_char(&line, '\t');
	return line;
}

/* The row comes in the shape of `table`, after the target's `map`. */
static int trail_write(struct instar_target *trail, const struct instar_target_table *table,
	const struct instar_target_row *row, struct instar_error *err)
{
	struct instar_buffer line = start_line(&row->origin, op_names[row->row.op], table->name);

	instar_image_json(&line, table, row->row.before);
	instar_buffer_char(&line, '\t');
	instar_image_json(&line, table, row->row.after);
	instar_buffer_char(&line, '\n');
	return instar_ledger_append(trail, &line, err);
}

/* instar_change_differences() would say what has changed, column by column. */
static int trail_announce(struct instar_target *trail, const struct instar_origin *origin, const char *statement,
	const struct instar_table_change *change, struct instar_error *err)
{
	const struct instar_table *table = change->after ? change->after : change->before;
	struct instar_buffer line = start_line(origin, "schema", table->name);

	instar_json_string(&line, statement, statement ? strlen(statement) : 0);
	instar_buffer_char(&line, '\n');
	return instar_ledger_append(trail, &line, err);
}

/* Lets `instar conform` read the trail back. */
static int trail_recall(struct instar_target *trail, struct instar_recollection *taker, struct instar_error *err)
{
	enum {
		POSITION,
		OP,
		TABLE,
		BEFORE,
		AFTER,
		FIELD_COUNT
	};
	struct instar_arena arena = { 0 };
	char *line;
	int more;

	while ((more = instar_ledger_next_line(trail, &line, err)) > 0) {
		const char *fields[FIELD_COUNT];
		enum instar_op op = INSTAR_READ;

		for (size_t i = 0; i < FIELD_COUNT; i++)
			fields[i] = strsep(&line, "\t\n");
		while (op <= INSTAR_DELETE && !instar_same(fields[OP], op_names[op]))
			op++;
		const char *table = instar_json_unquote(&arena, fields[TABLE]);
		if (op > INSTAR_DELETE)
			taker->change(taker, table);
		else
			taker->row(taker, table, op, fields[op == INSTAR_DELETE ? BEFORE : AFTER]);
		instar_arena_free(&arena);
	}
	return more;
}

/* The host checks the configuration against this list, and makes a path absolute. */
static const struct instar_setting settings[] = {
	{ .name = "path", .kind = INSTAR_SETTING_PATH, .required = true },
	{ 0 },
};

static const struct instar_abilities abilities = {
	.engine = "trail",
	.atomicity = INSTAR_ATOMIC_EVENT,
	.is_log = true,
};

static const struct instar_writer writer = {
	.size = sizeof(writer),
	.settings = settings,
	.abilities = &abilities,
	.write = trail_write,
	.announce = trail_announce,
	.recall = trail_recall,
	INSTAR_LEDGER_CALLBACKS,
};

const struct instar_plugin instar_plugin = {
	.size = sizeof(instar_plugin),
	.abi_version = INSTAR_ABI_VERSION,
	.name = "trail",
	.summary = "An audit trail in a text file",
	.writer = &writer,
};
