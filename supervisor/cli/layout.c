/* layout.c - colour, aligned columns and wrapped sentences, as far as the output is a terminal */
#include "cli/layout.h"

#include "base/log.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#define INDENT "  "
#define HANGING_INDENT "    "

enum {
	USUAL_WIDTH = 80
};

struct style layout_style_of_stdout(void)
{
	const char *no_colour = getenv("NO_COLOR");
	struct winsize size = { 0 };

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0)
		return (struct style){ 0 };
	return (struct style){
		.has_colour = !(no_colour && no_colour[0]) && !instar_same(getenv("TERM"), "dumb"),
		.width = size.ws_col ? size.ws_col : USUAL_WIDTH,
	};
}

/* In places on the screen. */
static size_t width_of(const char *text, size_t length)
{
	size_t width = 0;

	for (size_t at = 0; at < length;) {
		utf8proc_int32_t character;
		utf8proc_ssize_t size = utf8proc_iterate(
			(const utf8proc_uint8_t *)text + at, (utf8proc_ssize_t)(length - at), &character);

		width += size > 1 ? (size_t)utf8proc_charwidth(character) : 1;
		at += size > 0 ? (size_t)size : 1;
	}
	return width;
}

static size_t width_of_cell(struct cell cell)
{
	return cell.text ? width_of(cell.text, strlen(cell.text)) : 0;
}

void layout_put(struct instar_buffer *text, const struct style *style, struct cell cell)
{
	bool is_coloured = style->has_colour && cell.colour != COLOUR_NONE;

	if (!cell.text)
		return;
	if (is_coloured)
		instar_buffer_printf(text, "\x1B[%dm", cell.colour);
	log_put_plain(text, cell.text);
	if (is_coloured)
		instar_buffer_put(text, "\x1B[0m");
}

static void put_row(struct instar_buffer *text, const struct style *style, const char *sides, const size_t *widths,
	const struct grid_row *row)
{
	for (size_t column = 0; sides[column]; column++) {
		int padding = (int)(widths[column] - width_of_cell(row->cells[column]));

		if (!widths[column])
			continue;
		instar_buffer_printf(text, INDENT "%*s", sides[column] == 'r' ? padding : 0, "");
		layout_put(text, style, row->cells[column]);
		instar_buffer_printf(text, "%*s", sides[column] == 'r' ? 0 : padding, "");
	}
	while (text->length && text->data[text->length - 1] == ' ')
		text->length--;
	instar_buffer_char(text, '\n');
}

void layout_put_grid(struct instar_buffer *text, const struct style *style, const char *sides,
	const struct grid_row *rows, size_t count)
{
	size_t widths[MOST_COLUMNS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		for (size_t column = 0; sides[column]; column++) {
			size_t width = width_of_cell(rows[i].cells[column]);

			widths[column] = width > widths[column] ? width : widths[column];
		}
	}
	for (size_t i = 0; i < count; i++)
		put_row(text, style, sides, widths, &rows[i]);
}

static bool starts_sentence(const char *word)
{
	return strchr(".?;", word[-2]) && isupper((unsigned char)word[0]);
}

/* A command after a colon is one word, up to the end of its sentence. */
static size_t word_length(const char *word, bool follows_colon)
{
	if (!follows_colon || strncmp(word, "instar ", strlen("instar ")) != 0)
		return strcspn(word, " ");
	const char *stop = strstr(word, ". ");
	return stop ? (size_t)(stop - word) + 1 : strlen(word);
}

static void put_line(struct instar_buffer *text, const struct style *style, const char *line)
{
	size_t column = strlen(INDENT);

	instar_buffer_put(text, INDENT);
	for (const char *word = line; *word;) {
		bool is_inner = word - line >= 2;
		size_t length = word_length(word, is_inner && word[-2] == ':');
		size_t width = width_of(word, length);
		bool is_new = is_inner && starts_sentence(word);

		if (is_new || (is_inner && style->width && column + 1 + width > style->width)) {
			instar_buffer_printf(text, "\n%s", is_new ? INDENT : HANGING_INDENT);
			column = strlen(is_new ? INDENT : HANGING_INDENT);
		} else if (word != line) {
			instar_buffer_char(text, ' ');
			column++;
		}
		instar_buffer_add(text, word, length);
		column += width;
		word += length + (word[length] != '\0');
	}
	instar_buffer_char(text, '\n');
}

void layout_put_paragraph(struct instar_buffer *text, const struct style *style, const char *paragraph)
{
	struct instar_buffer line = { 0 };
	char *copy = instar_strdup(paragraph);
	char *rest = NULL;

	for (const char *raw = strtok_r(copy, "\n", &rest); raw; raw = strtok_r(NULL, "\n", &rest)) {
		instar_buffer_clear(&line);
		log_put_plain(&line, raw);
		instar_buffer_char(text, '\n');
		put_line(text, style, instar_buffer_text(&line));
	}
	instar_buffer_free(&line);
	free(copy);
}
