/* json.h - the model as JSON, which is how it is stored and sent, and shorthands for jansson */
#ifndef INSTAR_JSON_H
#define INSTAR_JSON_H

#include <instar/model.h>

#include <jansson.h>

/* A member of an object; NULL, 0 or false if it is missing or of another type. */
const char *instar_json_text(const json_t *object, const char *key);
const char *instar_json_copy(
	struct instar_arena *arena, const json_t *object, const char *key); /* text, in the arena */
int64_t instar_json_int(const json_t *object, const char *key);
uint64_t instar_json_id(const json_t *object, const char *key);
bool instar_json_flag(const json_t *object, const char *key);

/* These leave out NULL, 0 and false. Bytes that are not UTF-8, as in a message that was cut short, become '?'. */
void instar_json_set_text(json_t *object, const char *key, const char *text);
void instar_json_set_int(json_t *object, const char *key, int64_t number);
void instar_json_set_id(json_t *object, const char *key, uint64_t id);
void instar_json_set_flag(json_t *object, const char *key, bool flag);

json_t *instar_json_parse(const char *text);                            /* NULL for NULL or nonsense */
char *instar_json_dump(struct instar_arena *arena, const json_t *json); /* compact */

json_t *instar_ids_to_json(const struct instar_ids *ids);
struct instar_ids instar_ids_from_json(struct instar_arena *arena, const json_t *json);
json_t *instar_names_to_json(const struct instar_names *names);
struct instar_names instar_names_from_json(struct instar_arena *arena, const json_t *json);
json_t *instar_type_to_json(const struct instar_type *type);
struct instar_type instar_type_from_json(struct instar_arena *arena, const json_t *json);
void instar_default_to_json(json_t *object, const struct instar_default *preset);
struct instar_default instar_default_from_json(struct instar_arena *arena, const json_t *object);
json_t *instar_index_to_json(const struct instar_index *index);
struct instar_index instar_index_from_json(struct instar_arena *arena, const json_t *json);
json_t *instar_table_to_json(const struct instar_table *table);
struct instar_table *instar_table_from_json(struct instar_arena *arena, const json_t *json);

/* All of a table's change but `before` and `after`. */
json_t *instar_table_change_to_json(const struct instar_table_change *change);
struct instar_table_change instar_table_change_from_json(struct instar_arena *arena, const json_t *json);

/* A table as users are shown it: its name, version, key and columns. */
json_t *instar_table_summary(const struct instar_table *table);

#endif
