/* buffer.c - bytes that grow at the end */
#include <instar/memory.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	FIRST_CAPACITY = 256,
	LARGEST_KEPT = 8 * 1024 * 1024,
};

void instar_buffer_grow(struct instar_buffer *buffer, size_t size)
{
	size_t capacity = buffer->capacity ? buffer->capacity * 2 : FIRST_CAPACITY;

	/* A little more than a large value needs, so that the byte after it does not double the buffer. */
	if (capacity <= buffer->length + size)
		capacity = buffer->length + size + FIRST_CAPACITY;
	buffer->data = instar_resize(buffer->data, capacity);
	buffer->capacity = capacity;
}

void instar_buffer_printf(struct instar_buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size_t length = (size_t)vsnprintf(NULL, 0, format, args);
	va_end(args);
	va_start(args, format);
	vsnprintf(instar_buffer_reserve(buffer, length), length + 1, format, args);
	va_end(args);
	buffer->length += length;
}

void instar_buffer_quote(struct instar_buffer *buffer, char mark, const char *text)
{
	instar_buffer_char(buffer, mark);
	for (; *text; text++) {
		if (*text == mark)
			instar_buffer_char(buffer, mark);
		instar_buffer_char(buffer, *text);
	}
	instar_buffer_char(buffer, mark);
}

const char *instar_buffer_text(struct instar_buffer *buffer)
{
	*instar_buffer_reserve(buffer, 0) = '\0';
	return buffer->data;
}

void instar_buffer_clear(struct instar_buffer *buffer)
{
	if (buffer->capacity > LARGEST_KEPT)
		instar_buffer_free(buffer);
	buffer->length = 0;
}

void instar_buffer_free(struct instar_buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct instar_buffer){ 0 };
}
