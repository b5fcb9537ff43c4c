/* cascade_graph.c - link tables by their cascading foreign keys, and judge how a target can match their values */
#include "reader/cascade_graph.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static const struct schema_column *column_with_id(const struct schema_table *table, uint32_t id)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].id == id)
			return &table->columns[i];
	}
	return NULL;
}

static bool is_same_name(const char *a, const char *b)
{
	utf8proc_uint8_t *first = utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)a);
	utf8proc_uint8_t *second = utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)b);
	bool same = first && instar_same((const char *)first, (const char *)second);

	free(first);
	free(second);
	return same;
}

static const struct schema_column *column_named(const struct schema_table *table, const char *name)
{
	const struct schema_column *found = NULL;

	for (size_t i = 0; i < table->column_count; i++) {
		if (instar_same(table->columns[i].name, name) || (!found && is_same_name(table->columns[i].name, name)))
			found = &table->columns[i];
	}
	return found;
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static enum instar_match match_of_text(const struct column_type *child, const struct column_type *parent)
{
	const char *collation = child->collation;

	if (!instar_same(collation, parent->collation) || !collation)
		return INSTAR_MATCH_UNKNOWN;
	bool pads = !strstr(collation, "_nopad_") && !strstr(collation, "_0900_");
	bool both_fixed = child->code == TYPE_CHAR && parent->code == TYPE_CHAR;

	/* A CHAR is stored with spaces that its value does not show. */
	if (!pads && child->code != parent->code)
		return INSTAR_MATCH_UNKNOWN;
	return ends_with(collation, "_bin") && (both_fixed || !pads) ? INSTAR_MATCH_SPELLING : INSTAR_MATCH_COLLATION;
}

static bool has_same_labels(const struct column_type *child, const struct column_type *parent)
{
	bool same = child->labels.count == parent->labels.count;

	for (size_t i = 0; same && i < child->labels.count; i++)
		same = instar_same(child->labels.items[i], parent->labels.items[i]);
	return same;
}

/* InnoDB compares what it stores, and so accepts pairs of types that read the same bytes differently. */
static enum instar_match match_of_types(const struct column_type *child, const struct column_type *parent)
{
	bool same = child->code == parent->code;

	switch (child->code) {
	case TYPE_CHAR:
	case TYPE_VARCHAR:
		return parent->code == TYPE_CHAR || parent->code == TYPE_VARCHAR ? match_of_text(child, parent)
										 : INSTAR_MATCH_UNKNOWN;
	case TYPE_ENUM:
	case TYPE_SET:
		same = same && has_same_labels(child, parent);
		break;
	case TYPE_DECIMAL:
	case TYPE_BINARY:
	case TYPE_BIT:
		same = same && child->length == parent->length && child->decimals == parent->decimals;
		break;
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		same = false;
		break;
	default:
		same = same && child->decimals == parent->decimals;
	}
	return same ? INSTAR_MATCH_SPELLING : INSTAR_MATCH_UNKNOWN;
}

static bool includes(const struct instar_ids *ids, const struct instar_ids *part)
{
	for (size_t i = 0; i < part->count; i++) {
		if (!instar_ids_contain(ids, part->items[i]))
			return false;
	}
	return part->count > 0;
}

static bool is_unique(const struct instar_table *table, const struct instar_ids *columns)
{
	for (size_t i = 0; i < table->index_count; i++) {
		if (table->indexes[i].unique && includes(columns, &table->indexes[i].columns))
			return true;
	}
	return includes(columns, &table->key);
}

/* A link that cannot be followed has no columns, and any change may reach its child. */
static void resolve(struct instar_arena *arena, const struct cascade_node *parent, const struct foreign_key *key,
	struct cascade_link *link)
{
	struct instar_ids referenced = { INSTAR_NEW(arena, uint32_t, key->columns.count), key->columns.count };
	enum instar_match match = INSTAR_MATCH_SPELLING;

	if (parent->table->lost || key->parent_columns.count != key->columns.count)
		return;
	for (size_t i = 0; i < key->columns.count; i++) {
		const struct schema_column *from = column_with_id(link->child->table, key->columns.items[i]);
		const struct schema_column *to = column_named(parent->table, key->parent_columns.items[i]);

		if (!from || !to || to->internal)
			return;
		referenced.items[i] = to->id;
		link->pads |= (from->type.code == TYPE_CHAR) != (to->type.code == TYPE_CHAR);
		if (match_of_types(&from->type, &to->type) > match)
			match = match_of_types(&from->type, &to->type);
	}
	link->columns = key->columns;
	link->referenced = referenced;
	link->match = match == INSTAR_MATCH_COLLATION && !is_unique(parent->model, &referenced) ? INSTAR_MATCH_UNKNOWN
												: match;
}

static struct cascade_link *add_link(struct instar_arena *arena, struct cascade_node *parent,
	struct cascade_node *child, enum referential_action on_delete, enum referential_action on_update)
{
	struct cascade_link *link = INSTAR_NEW(arena, struct cascade_link, 1);

	*link = (struct cascade_link){
		.child = child,
		.on_delete = on_delete,
		.on_update = on_update,
		.match = INSTAR_MATCH_UNKNOWN,
		.next = parent->links,
	};
	parent->links = link;
	return link;
}

static void link_to_parents(struct instar_arena *arena, const struct schema *schema, const struct instar_map *nodes,
	struct cascade_node *child)
{
	const struct schema_table *table = child->table;

	/* Its foreign keys are not known, so any table may be its parent. */
	for (size_t i = 0; table->lost && !child->model->selected && i < nodes->count; i++)
		add_link(arena, nodes->entries[i].value, child, ACTION_CASCADE, ACTION_CASCADE);
	for (size_t i = 0; i < table->foreign_key_count; i++) {
		const struct foreign_key *key = &table->foreign_keys[i];
		const struct schema_table *found = schema_find(schema, key->parent_database, key->parent_name);
		struct cascade_node *parent = found ? instar_map_get(nodes, found->id) : NULL;

		if (parent && (key->on_delete != ACTION_NONE || key->on_update != ACTION_NONE))
			resolve(arena, parent, key, add_link(arena, parent, child, key->on_delete, key->on_update));
	}
}

static void spread_mattering(const struct instar_map *nodes)
{
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		for (size_t i = 0; i < nodes->count; i++) {
			struct cascade_node *node = nodes->entries[i].value;

			for (const struct cascade_link *link = node->links; link && !node->matters; link = link->next) {
				node->matters = link->child->matters;
				has_grown |= node->matters;
			}
		}
	}
}

static void drop_idle_links(struct cascade_node *node)
{
	struct cascade_link **place = &node->links;

	while (*place) {
		if ((*place)->child->matters)
			place = &(*place)->next;
		else
			*place = (*place)->next;
	}
}

static bool is_referenced(const struct cascade_node *node, uint32_t column_id)
{
	for (const struct cascade_link *link = node->links; link; link = link->next) {
		if (instar_ids_contain(&link->referenced, column_id))
			return true;
	}
	return false;
}

static void list_columns(struct instar_arena *arena, struct cascade_node *node)
{
	size_t count = node->model->column_count;

	node->referenced.items = INSTAR_NEW(arena, uint32_t, count);
	node->generated.items = INSTAR_NEW(arena, uint32_t, count);
	node->positions = INSTAR_NEW(arena, size_t, count);
	for (size_t i = 0; i < count; i++) {
		uint32_t id = node->model->columns[i].id;
		const struct schema_column *column = column_with_id(node->table, id);

		if (column && column->generation != NOT_GENERATED)
			node->generated.items[node->generated.count++] = id;
		if (!is_referenced(node, id))
			continue;
		node->positions[node->referenced.count] = i;
		node->referenced.items[node->referenced.count++] = id;
	}
	node->sets = (struct instar_ids){ INSTAR_NEW(arena, uint32_t, count), node->referenced.count };
}

void cascade_graph_build(struct instar_arena *arena, const struct schema *schema, const struct instar_host *host,
	struct instar_map *nodes)
{
	const struct schema_table *table;

	for (size_t i = 0; (table = schema_table_at(schema, i)); i++) {
		struct cascade_node *node = INSTAR_NEW(arena, struct cascade_node, 1);

		node->table = table;
		node->model = host->table(host->stream, table->id);
		node->matters = node->model && node->model->selected;
		if (node->model)
			instar_map_put(nodes, table->id, node);
	}
	for (size_t i = 0; i < nodes->count; i++)
		link_to_parents(arena, schema, nodes, nodes->entries[i].value);
	spread_mattering(nodes);
	for (size_t i = 0; i < nodes->count; i++) {
		drop_idle_links(nodes->entries[i].value);
		list_columns(arena, nodes->entries[i].value);
	}
}
