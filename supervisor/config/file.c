/* file.c - read a file of the user's, whatever editor saved it, and report errors by its lines */
#include "config/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

enum {
	LARGEST_CONFIGURATION_MB = 1,
	READ_SIZE = 16 * 1024,
	BYTE_ORDER_MARK = 0xfeff,
	HIGH_SURROGATES = 0xd800,
	LOW_SURROGATES = 0xdc00,
	SURROGATE_BITS = 0x3ff,
};

enum encoding {
	UTF8,
	UTF16_LITTLE_ENDIAN,
	UTF16_BIG_ENDIAN,
};

int config_fail(struct config_file *file, size_t line, const char *format, ...)
{
	char what[sizeof(file->err->message)];
	va_list args;

	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);
	return instar_fail(file->err, INSTAR_HALT, "%s:%zu: %s", file->name, line, what);
}

size_t config_line_at(const struct instar_buffer *text, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset && i < text->length; i++)
		line += text->data[i] == '\n';
	return line;
}

bool config_is_utf8(const char *text)
{
	while (*text) {
		int32_t character;
		ssize_t size = utf8proc_iterate((const uint8_t *)text, -1, &character);

		if (size < 0)
			return false;
		text += size;
	}
	return true;
}

static int read_bytes(struct config_file *file, const char *what, size_t most_megabytes, struct instar_buffer *bytes)
{
	size_t limit = most_megabytes * 1024 * 1024;
	int fd = file->is_standard_input ? dup(STDIN_FILENO) : open(file->name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	ssize_t length = fd < 0 ? -1 : 1;

	while (length > 0 && bytes->length <= limit) {
		length = TEMP_FAILURE_RETRY(read(fd, instar_buffer_reserve(bytes, READ_SIZE), READ_SIZE));
		if (length > 0)
			bytes->length += (size_t)length;
	}
	if (length < 0)
		instar_fail(file->err, INSTAR_HALT, "%s: cannot read the %s: %s", file->name, what, strerror(errno));
	if (fd >= 0)
		close(fd);
	if (bytes->length > limit)
		return config_fail(file, 1, "the file is larger than the limit of %zuMB", most_megabytes);
	return length < 0 ? -1 : 0;
}

/* Without a byte order mark, the zero half of the first ASCII character gives UTF-16 away. */
static enum encoding detect_encoding(const uint8_t *bytes, size_t length)
{
	if (length < 2)
		return UTF8;
	if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]))
		return UTF16_LITTLE_ENDIAN;
	if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1]))
		return UTF16_BIG_ENDIAN;
	return UTF8;
}

static int32_t utf16_unit(enum encoding encoding, const uint8_t *bytes)
{
	return encoding == UTF16_BIG_ENDIAN ? bytes[0] << 8 | bytes[1] : bytes[1] << 8 | bytes[0];
}

/* Returns the size in bytes of the first character, or less than 0 if it is malformed. */
static ssize_t decode(enum encoding encoding, const uint8_t *bytes, size_t length, int32_t *character)
{
	if (encoding == UTF8)
		return utf8proc_iterate(bytes, (ssize_t)length, character);
	if (length < 2)
		return -1;
	*character = utf16_unit(encoding, bytes);
	if (utf8proc_codepoint_valid(*character))
		return 2;
	int32_t low = length < 4 ? 0 : utf16_unit(encoding, bytes + 2);
	if ((*character & ~SURROGATE_BITS) != HIGH_SURROGATES || (low & ~SURROGATE_BITS) != LOW_SURROGATES)
		return -1;
	*character = 0x10000 + ((*character & SURROGATE_BITS) << 10 | (low & SURROGATE_BITS));
	return 4;
}

static int transcode(struct config_file *file, const uint8_t *bytes, size_t length, struct instar_buffer *text)
{
	enum encoding encoding = detect_encoding(bytes, length);
	int32_t previous = 0;

	for (size_t at = 0; at < length;) {
		int32_t character;
		ssize_t size = decode(encoding, bytes + at, length - at, &character);

		if (size < 0 || character == 0) {
			config_fail(file, config_line_at(text, text->length), "this line %s",
				size < 0 ? "is neither UTF-8 nor UTF-16" : "holds a NUL character");
			return instar_hint(file->err, "Save the file as UTF-8.");
		}
		bool dropped = (character == BYTE_ORDER_MARK && at == 0) || (character == '\n' && previous == '\r');
		if (!dropped) {
			uint8_t *end = (uint8_t *)instar_buffer_reserve(text, sizeof(character));

			text->length += (size_t)utf8proc_encode_char(character == '\r' ? '\n' : character, end);
		}
		previous = character;
		at += (size_t)size;
	}
	return 0;
}

int config_file_read_as(struct config_file *file, const char *what, size_t most_megabytes, struct instar_buffer *text)
{
	struct instar_buffer bytes = { 0 };
	int rc = read_bytes(file, what, most_megabytes, &bytes);

	if (rc == 0)
		rc = transcode(file, (const uint8_t *)bytes.data, bytes.length, text);
	instar_buffer_free(&bytes);
	return rc;
}

int config_file_read(struct config_file *file, struct instar_buffer *text)
{
	return config_file_read_as(file, "configuration", LARGEST_CONFIGURATION_MB, text);
}
