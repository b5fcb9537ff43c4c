/* log.c - one line on stderr for each thing worth knowing */
#include "base/log.h"

#include "base/clock.h"

#include <instar/value.h>

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void log_put_plain(struct instar_buffer *out, const char *text)
{
	for (; *text; text++)
		instar_buffer_char(out, (char)((unsigned char)*text < ' ' || *text == '\x7F' ? ' ' : *text));
}

static void end_sentence(struct instar_buffer *out)
{
	while (out->length && out->data[out->length - 1] == ' ')
		out->length--;
	if (out->length && out->data[out->length - 1] != '.' && out->data[out->length - 1] != '?' &&
		out->data[out->length - 1] != ';')
		instar_buffer_char(out, '.');
}

void log_put_error(struct instar_buffer *out, const struct instar_error *err)
{
	const char *parts[] = { err->detail, err->hint };

	log_put_plain(out, err->message);
	for (size_t i = 0; i < INSTAR_COUNT(parts); i++) {
		if (!parts[i][0])
			continue;
		end_sentence(out);
		instar_buffer_char(out, ' ');
		log_put_plain(out, parts[i]);
	}
}

void log_line(enum log_level level, const char *pipeline, const char *format, ...)
{
	static const char *const names[] = { "debug", "info", "warning", "error" };
	struct instar_buffer line = { 0 };
	char time[INSTAR_TIME_SIZE];
	char text[16384];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	instar_time_text(clock_wall(), time);
	instar_buffer_printf(&line, "%s %s: ", time, names[level]);
	if (pipeline)
		instar_buffer_printf(&line, "%s: ", pipeline);
	log_put_plain(&line, text);
	instar_buffer_char(&line, '\n');
	/* One write, since every worker shares the descriptor. */
	fwrite(line.data, 1, line.length, stderr);
	instar_buffer_free(&line);
}

void log_forward(void)
{
}

int log_descriptor_for_children(void)
{
	return STDERR_FILENO;
}
