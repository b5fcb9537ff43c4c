/* cell.h - one value, from a row event or a query, in the model's spelling
 *
 * A stored value has the same text whichever way it came. */
#ifndef CELL_H
#define CELL_H

#include "column_type.h"
#include "values/charsets.h"
#include "values/span.h"
#include "values/wire.h"

/* A column as a table map describes it. */
struct cell_layout {
	uint8_t wire_type; /* of wire.h; WIRE_ENUM or WIRE_SET where the map says so inside a string's metadata */
	uint16_t metadata; /* a size in bytes, a count of bits or decimals, or a DECIMAL's precision << 8 | scale */
};

/* What is worked out once for a column. */
struct cell_column {
	const struct column_type *type;
	struct charsets *charsets;
	const struct charset *charset; /* or NULL */
	struct cell_layout layout;     /* for row events only */
};

struct cell_column cell_column_of(const struct column_type *type, struct charsets *charsets);

/* Takes one column's part of a table map's metadata. False if it is cut short, or the type is unknown. */
bool cell_layout_read(uint8_t wire_type, struct span *metadata, struct cell_layout *layout);
/* Whether the server would log a column of this type with this layout. */
bool cell_layout_fits(const struct cell_column *column);

/* Takes one value that is not NULL from a row image, and appends its text. */
int cell_decode(
	const struct cell_column *column, struct span *image, struct instar_buffer *text, struct instar_error *err);
/* Passes over one. A layout alone does not tell the size of MariaDB 5.3's times: use the second if the type is known.
 */
bool cell_skip(struct cell_layout layout, struct span *image);
bool cell_column_skip(const struct cell_column *column, struct span *image);
/* Takes MySQL's partial update of a JSON value from a row image, and appends the text that it makes of `before`. */
int cell_patch_json(const struct cell_column *column, struct span *image, const struct instar_value *before,
	struct instar_buffer *text, struct instar_error *err);

/* What to select for the column, in a session with character_set_results = binary; and the text of its result. */
void cell_put_selection(struct instar_buffer *sql, const struct column_type *type, const char *name);
int cell_from_result(const struct cell_column *column, const char *bytes, size_t length, struct instar_buffer *text,
	struct instar_error *err);

/* A value as an expression that compares with the column in the order of its index, and can use that index. */
void cell_put_literal(struct instar_buffer *sql, const struct column_type *type, const struct instar_value *value);
/* Whether that holds for every value of the type. A key with a column of any other cannot be read in ranges. */
bool cell_has_exact_literals(const struct column_type *type);

#endif
