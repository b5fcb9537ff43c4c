/* image.h - rows as JSON text, which keeps the digits that a parser would round */
#ifndef INSTAR_IMAGE_H
#define INSTAR_IMAGE_H

#include <instar/target.h>

/* Appends an object with a member for each value that is given, spelled by instar_value_json(); null for NULL. */
void instar_image_json(
	struct instar_buffer *out, const struct instar_target_table *table, const struct instar_value *image);

/* The JSON text of an object's member. NULL if there is no object, or no such member. */
const char *instar_json_member(struct instar_arena *arena, const char *object, const char *name);
/* What a JSON string spells. NULL for anything else. */
const char *instar_json_unquote(struct instar_arena *arena, const char *string);

/* As all text must be that a reader delivers. */
bool instar_value_is_utf8(const struct instar_value *value);

#endif
