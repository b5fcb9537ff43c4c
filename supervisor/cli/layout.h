/* layout.h - quantities, columns and paragraphs for people to read */
#ifndef LAYOUT_H
#define LAYOUT_H

#include <instar/json.h>

struct style {
	bool has_colour;
	size_t width; /* of the screen; 0 if lines are not to be wrapped */
};

/* units.c */
const char *units_count(struct instar_arena *arena, int64_t count);    /* 1,234,567 */
const char *units_bytes(struct instar_arena *arena, int64_t bytes);    /* 1.2 MB */
const char *units_seconds(struct instar_arena *arena, double seconds); /* 0.4s, 3m 20s */

/* layout.c */
enum colour {
	COLOUR_NONE,
	COLOUR_BOLD = 1,
	COLOUR_FAINT = 2,
	COLOUR_RED = 31,
	COLOUR_GREEN = 32,
	COLOUR_YELLOW = 33,
	COLOUR_CYAN = 36,
};

enum {
	MOST_COLUMNS = 8
};

struct cell {
	const char *text; /* NULL for none */
	enum colour colour;
};

struct grid_row {
	struct cell cells[MOST_COLUMNS];
};

struct style layout_style_of_stdout(void);
void layout_put(struct instar_buffer *text, const struct style *style, struct cell cell);
/* Indented. `sides` has an l or an r for each column; one that is empty in every row takes no room. */
void layout_put_grid(struct instar_buffer *text, const struct style *style, const char *sides,
	const struct grid_row *rows, size_t count);
/* Each sentence starts a line, so that a command at the end of one is easy to see and to copy. */
void layout_put_paragraph(struct instar_buffer *text, const struct style *style, const char *paragraph);

/* render_status.c */
void render_status_in(struct instar_buffer *text, const struct style *style, const json_t *status);

#endif
