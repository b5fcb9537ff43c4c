/* render_status.c - the JSON of `status` as text that reads at a glance */
#include "cli/commands.h"

#include "cli/layout.h"
#include "service/reload.h"

#include <inttypes.h>
#include <string.h>

enum {
	BAR_WIDTH = 20
};

struct page {
	struct instar_buffer *text;
	const struct style *style;
	struct instar_arena arena;
	size_t start; /* within the text */
};

static struct cell state_cell(const json_t *subject)
{
	static const struct cell states[] = {
		{ "starting", COLOUR_CYAN },
		{ "snapshotting", COLOUR_CYAN },
		{ "running", COLOUR_GREEN },
		{ "halted", COLOUR_RED },
	};
	const char *state = instar_json_text(subject, "state");

	for (size_t i = 0; i < INSTAR_COUNT(states); i++) {
		if (instar_same(states[i].text, state))
			return states[i];
	}
	return (struct cell){ state, COLOUR_YELLOW };
}

/* NULL if the member is no number. */
static const char *count_in(struct page *page, const json_t *object, const char *key)
{
	const json_t *number = json_object_get(object, key);

	return json_is_number(number) ? units_count(&page->arena, (int64_t)json_number_value(number)) : NULL;
}

static struct grid_row worker_row(struct page *page, const char *label, const json_t *worker)
{
	const json_t *lag = json_object_get(worker, "lag_seconds");
	int64_t pid = instar_json_int(worker, "pid");

	return (struct grid_row){ {
		{ .text = label },
		state_cell(worker),
		{ .text = lag ? units_seconds(&page->arena, json_number_value(lag)) : NULL },
		{ .text = count_in(page, worker, "rows") },
		{ .text = count_in(page, worker, "rows_per_second") },
		{ .text = instar_json_int(worker, "tables_to_copy") ? count_in(page, worker, "tables_to_copy") : NULL },
		{ .text = instar_json_text(worker, "position") },
		{ .text = pid ? instar_arena_printf(&page->arena, "%" PRId64, pid) : NULL },
	} };
}

static void put_workers(struct page *page, const json_t *pipeline)
{
	static const char *const headings[] = { NULL, "STATE", "LAG", "ROWS", "ROWS/S", "TO COPY", "POSITION", "PID" };
	json_t *targets = json_object_get(pipeline, "targets");
	struct grid_row *rows = INSTAR_NEW(&page->arena, struct grid_row, 2 + json_object_size(targets));
	size_t count = 1;
	const char *name;
	json_t *target;

	rows[count++] = worker_row(page, "source", json_object_get(pipeline, "source"));
	json_object_foreach (targets, name, target)
		rows[count++] = worker_row(page, instar_arena_printf(&page->arena, "target %s", name), target);
	for (size_t column = 0; column < INSTAR_COUNT(headings); column++) {
		for (size_t i = 1; i < count; i++) {
			if (rows[i].cells[column].text)
				rows[0].cells[column] = (struct cell){ headings[column], COLOUR_FAINT };
		}
	}
	layout_put_grid(page->text, page->style, "llrrrrlr", rows, count);
}

/* Only its end makes a copy complete, whatever the estimate. */
static const char *bar_of(struct page *page, int64_t rows, int64_t estimate)
{
	int percent = rows < estimate ? (int)(100.0 * (double)rows / (double)estimate) : 99;
	char bar[BAR_WIDTH + 1] = { 0 };

	memset(bar, '.', BAR_WIDTH);
	memset(bar, '#', (size_t)(percent * BAR_WIDTH / 100));
	return instar_arena_printf(&page->arena, "[%s] %2d%%", bar, percent);
}

static struct grid_row copy_row(struct page *page, const json_t *copy)
{
	struct instar_arena *arena = &page->arena;
	int64_t rows = instar_json_int(copy, "rows");
	int64_t estimate = instar_json_int(copy, "estimated_rows");
	int64_t left = instar_json_int(copy, "seconds_left");
	const char *waiting = instar_json_text(copy, "waiting");

	return (struct grid_row){ {
		{ .text = instar_arena_printf(arena, "copy %s", instar_json_text(copy, "table")) },
		{ estimate ? bar_of(page, rows, estimate) : NULL, COLOUR_CYAN },
		{ .text = instar_arena_printf(arena, "%s rows", units_count(arena, rows)) },
		{ .text = left ? instar_arena_printf(arena, "%s left", units_seconds(arena, (double)left)) : NULL },
		{ waiting ? instar_arena_printf(arena, "waits: %s", waiting) : NULL, COLOUR_YELLOW },
	} };
}

static void put_copies(struct page *page, const json_t *copies)
{
	struct grid_row *rows = INSTAR_NEW(&page->arena, struct grid_row, json_array_size(copies));

	for (size_t i = 0; i < json_array_size(copies); i++)
		rows[i] = copy_row(page, json_array_get(copies, i));
	if (json_array_size(copies))
		instar_buffer_char(page->text, '\n');
	layout_put_grid(page->text, page->style, "llrrl", rows, json_array_size(copies));
}

static void put_title(struct page *page, const char *name, const json_t *pipeline)
{
	int64_t held = instar_json_int(json_object_get(pipeline, "source"), "log_held_bytes");
	const char *last_state = instar_json_text(pipeline, "last_state");

	layout_put(page->text, page->style, (struct cell){ name, COLOUR_BOLD });
	instar_buffer_put(page->text, ": ");
	layout_put(page->text, page->style, state_cell(pipeline));
	if (last_state)
		instar_buffer_printf(
			page->text, " (was %s at %.19sZ)", last_state, instar_json_text(pipeline, "last_seen"));
	instar_buffer_printf(page->text, ", journal %s of %s",
		units_bytes(&page->arena, instar_json_int(pipeline, "journal_bytes")),
		units_bytes(&page->arena, instar_json_int(pipeline, "journal_limit")));
	if (held)
		instar_buffer_printf(page->text, ", %s of log held on the source", units_bytes(&page->arena, held));
	instar_buffer_char(page->text, '\n');
}

/* The configuration does not show these. */
static void put_excluded(struct page *page, const json_t *excluded)
{
	struct instar_buffer text = { 0 };

	for (size_t i = 0; i < json_array_size(excluded); i++) {
		instar_buffer_put(&text, i ? ", " : "Excluded by command: ");
		instar_buffer_put(&text, json_string_value(json_array_get(excluded, i)));
	}
	if (text.length)
		layout_put_paragraph(page->text, page->style, instar_buffer_text(&text));
	instar_buffer_free(&text);
}

static void put_pipeline(struct page *page, const char *name, const json_t *pipeline)
{
	const json_t *source = json_object_get(pipeline, "source");
	const char *notice = instar_json_text(source, "notice");

	if (page->text->length > page->start)
		instar_buffer_char(page->text, '\n');
	put_title(page, name, pipeline);
	put_workers(page, pipeline);
	put_copies(page, json_object_get(source, "copies"));
	put_excluded(page, json_object_get(source, "excluded"));
	if (notice)
		layout_put_paragraph(page->text, page->style, instar_arena_printf(&page->arena, "source: %s", notice));
	if (instar_json_text(pipeline, "reason"))
		layout_put_paragraph(page->text, page->style, instar_json_text(pipeline, "reason"));
}

static void put_warnings(struct page *page, const json_t *service)
{
	const json_t *abandoned = json_object_get(service, "abandoned_pipelines");
	struct instar_buffer warnings = { 0 };

	if (instar_json_flag(service, "reload_failed"))
		instar_buffer_put(&warnings, "The last reload has failed, so the earlier configuration holds.\n");
	for (size_t i = 0; i < json_array_size(abandoned); i++) {
		stored_put_warning(&warnings, json_string_value(json_array_get(abandoned, i)));
		instar_buffer_char(&warnings, '\n');
	}
	if (warnings.length) {
		instar_buffer_char(page->text, '\n');
		layout_put(page->text, page->style, (struct cell){ "Warning:", COLOUR_YELLOW });
		layout_put_paragraph(page->text, page->style, instar_buffer_text(&warnings));
	}
	instar_buffer_free(&warnings);
}

void render_status_in(struct instar_buffer *text, const struct style *style, const json_t *status)
{
	struct page page = { .text = text, .style = style, .start = text->length };
	const json_t *service = json_object_get(status, "service");
	json_t *pipelines = json_object_get(status, "pipelines");
	const char *name;
	json_t *pipeline;

	if (!instar_json_flag(service, "running")) {
		layout_put(text, style, (struct cell){ "The service is down.", COLOUR_RED });
		instar_buffer_put(text, json_object_size(pipelines) ? " This is from its state directory.\n" : "\n");
	} else if (!json_object_size(pipelines)) {
		instar_buffer_put(text, "The service is running, with no pipelines.\n");
	}
	json_object_foreach (pipelines, name, pipeline)
		put_pipeline(&page, name, pipeline);
	put_warnings(&page, service);
	instar_arena_free(&page.arena);
}

void render_status(struct instar_buffer *text, const json_t *status)
{
	render_status_in(text, &(struct style){ 0 }, status);
}
