/* report.c - the kit's results as TAP */
#include "conform/kit.h"

#include "base/log.h"

#include <instar/value.h>

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
	LONGEST_CHECK_SECONDS = 300,
	SHOWN_BYTES = 60,
};

static void end_line(void)
{
	putchar('\n');
	fflush(stdout); /* or a child would print it again */
}

void report_remark(const char *format, ...)
{
	va_list arguments;

	fputs("# ", stdout);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	end_line();
	alarm(LONGEST_CHECK_SECONDS);
}

int report_check(struct kit *kit, int outcome, const char *format, ...)
{
	struct instar_buffer reason = { 0 };
	struct instar_buffer line = { 0 };
	va_list arguments;

	printf("%sok %u - ", outcome < 0 ? "not " : "", ++kit->record->checks);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	end_line();
	alarm(LONGEST_CHECK_SECONDS);
	if (outcome >= 0)
		return outcome;
	kit->record->failures++;
	log_put_error(&reason, kit->err);
	log_put_plain(&line, instar_buffer_text(&reason));
	report_remark("  %s", instar_buffer_text(&line));
	instar_buffer_free(&reason);
	instar_buffer_free(&line);
	return outcome;
}

void report_skip(struct kit *kit, const char *what, const char *why)
{
	report_check(kit, 0, "%s # SKIP %s", what, why);
}

const char *report_value(struct instar_arena *arena, const struct instar_value *value)
{
	struct instar_buffer text = { 0 };

	if (value->state != INSTAR_PRESENT)
		return "NULL";
	instar_json_string(&text, value->data, value->length < SHOWN_BYTES ? value->length : SHOWN_BYTES);
	if (value->length > SHOWN_BYTES)
		instar_buffer_printf(&text, "... (%u bytes)", value->length);
	const char *shown = instar_arena_text(arena, instar_buffer_text(&text));
	instar_buffer_free(&text);
	return shown;
}
