/* phrase.c - names in SQL text */
#include "private.h"

struct phrase phrase_start(struct instar_target *target)
{
	instar_buffer_clear(&target->sql);
	return (struct phrase){ target->dialect, &target->sql, &target->scratch };
}

void phrase_put(const struct phrase *phrase, const char *text)
{
	instar_buffer_put(phrase->sql, text);
}

void phrase_name(const struct phrase *phrase, const char *name)
{
	instar_buffer_quote(phrase->sql, phrase->dialect->quote, name);
}

void phrase_qualified(const struct phrase *phrase, const char *namespace, const char *name)
{
	if (namespace || phrase->dialect->default_namespace) {
		phrase_name(phrase, namespace ? namespace : phrase->dialect->default_namespace);
		phrase_put(phrase, ".");
	}
	phrase_name(phrase, name);
}

void phrase_table(const struct phrase *phrase, const struct instar_target_table *table)
{
	phrase_qualified(phrase, table->namespace, table->name);
}

void phrase_slots(const struct phrase *phrase, const struct instar_target_table *table, const struct instar_ids *slots)
{
	for (size_t i = 0; i < slots->count; i++) {
		phrase_put(phrase, i ? ", " : "");
		phrase_name(phrase, instar_target_slot(table, slots->items[i])->name);
	}
}

void phrase_text(const struct phrase *phrase, const char *before, const char *text)
{
	static const struct instar_type type = { .kind = INSTAR_TEXT };

	phrase_put(phrase, before);
	phrase->dialect->literal(phrase->sql, &type, text);
}

const char *phrase_column_of(const struct phrase *phrase, const char *alias, const char *name)
{
	struct instar_buffer text = { 0 };

	if (alias)
		instar_buffer_printf(&text, "%s.", alias);
	instar_buffer_quote(&text, phrase->dialect->quote, name);
	const char *column = instar_arena_bytes(phrase->arena, text.data, text.length);
	instar_buffer_free(&text);
	return column;
}
