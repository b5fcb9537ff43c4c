/* error.c - fill in an error */
#include <instar/error.h>

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Through a scratch copy, so that an argument may be the text that is being replaced. */
__attribute__((format(printf, 3, 0))) static void set_text(char *text, size_t size, const char *format, va_list args)
{
	char scratch[sizeof(((struct instar_error *)NULL)->detail)];

	vsnprintf(scratch, sizeof(scratch), format, args);
	size_t length = strnlen(scratch, size - 1);
	memcpy(text, scratch, length);
	text[length] = '\0';
}

int instar_fail(struct instar_error *err, enum instar_error_kind kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_text(err->message, sizeof(err->message), format, args);
	va_end(args);
	err->kind = kind;
	err->table_id = 0;
	err->detail[0] = '\0';
	err->hint[0] = '\0';
	return -1;
}

int instar_detail(struct instar_error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_text(err->detail, sizeof(err->detail), format, args);
	va_end(args);
	return -1;
}

int instar_hint(struct instar_error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_text(err->hint, sizeof(err->hint), format, args);
	va_end(args);
	return -1;
}

int instar_context(struct instar_error *err, const char *format, ...)
{
	char context[sizeof(err->message) / 2];
	char whole[sizeof(context) + sizeof(err->message) + 2];
	va_list args;

	va_start(args, format);
	set_text(context, sizeof(context), format, args);
	va_end(args);
	snprintf(whole, sizeof(whole), "%s: %s", context, err->message);
	memcpy(err->message, whole, sizeof(err->message) - 1);
	err->message[sizeof(err->message) - 1] = '\0';
	return -1;
}

int instar_fail_errno(struct instar_error *err, const char *format, ...)
{
	int cause = errno;
	char what[sizeof(err->message)];
	va_list args;

	va_start(args, format);
	set_text(what, sizeof(what), format, args);
	va_end(args);
	return instar_fail(err, INSTAR_RETRY, "%s: %s", what, strerror(cause));
}
