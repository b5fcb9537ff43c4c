/* position.c - positions as text */
#include <instar/model.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

void instar_position_text(const struct instar_origin *origin, char text[INSTAR_POSITION_SIZE])
{
	snprintf(text, INSTAR_POSITION_SIZE, "%s-%010" PRIu64, origin->position, origin->ordinal);
}

/* Moves to the significant digits of the next number, and returns how many they are. */
static size_t next_number(const char **text)
{
	size_t length = 0;

	while (**text && !isalnum((unsigned char)**text))
		(*text)++;
	while (**text == '0')
		(*text)++;
	while (isalnum((unsigned char)(*text)[length]))
		length++;
	return length;
}

int instar_position_compare(const char *a, const char *b)
{
	while (*a && *b) {
		size_t a_length = next_number(&a);
		size_t b_length = next_number(&b);

		if (a_length != b_length)
			return a_length < b_length ? -1 : 1;
		int order = strncasecmp(a, b, a_length);
		if (order)
			return order;
		a += a_length;
		b += b_length;
	}
	return (*b != '\0') - (*a != '\0');
}
