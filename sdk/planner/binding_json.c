/* binding_json.c - a binding to and from the JSON that its target stores */
#include <instar/planner.h>

static json_t *column_to_json(const struct instar_target_column *column)
{
	json_t *holds = instar_type_to_json(&column->holds);
	json_t *source_type = instar_type_to_json(&column->source_type);
	json_t *json = json_pack("{so}", "holds", holds);

	if (!json_equal(holds, source_type))
		json_object_set(json, "source_type", source_type);
	json_decref(source_type);
	instar_json_set_id(json, "slot", column->slot);
	instar_json_set_text(json, "name", column->name);
	instar_json_set_text(json, "type", column->type);
	instar_json_set_flag(json, "not_null", column->not_null);
	instar_json_set_flag(json, "not_null_deferred", column->not_null_deferred);
	instar_default_to_json(json, &column->preset);
	instar_json_set_int(json, "role", column->role);
	instar_json_set_id(json, "source_id", column->source_id);
	instar_json_set_text(json, "source_name", column->source_name);
	instar_json_set_flag(json, "late", column->late);
	instar_json_set_flag(json, "stale", column->stale);
	return json;
}

static struct instar_target_column column_from_json(struct instar_arena *arena, const json_t *json)
{
	const json_t *source_type = json_object_get(json, "source_type");
	struct instar_target_column column = {
		.slot = (uint32_t)instar_json_id(json, "slot"),
		.name = instar_json_copy(arena, json, "name"),
		.type = instar_json_copy(arena, json, "type"),
		.holds = instar_type_from_json(arena, json_object_get(json, "holds")),
		.not_null = instar_json_flag(json, "not_null"),
		.not_null_deferred = instar_json_flag(json, "not_null_deferred"),
		.preset = instar_default_from_json(arena, json),
		.role = (enum instar_column_role)instar_json_int(json, "role"),
		.source_id = (uint32_t)instar_json_id(json, "source_id"),
		.source_name = instar_json_copy(arena, json, "source_name"),
		.late = instar_json_flag(json, "late"),
		.stale = instar_json_flag(json, "stale"),
	};

	column.source_type = source_type ? instar_type_from_json(arena, source_type) : column.holds;
	return column;
}

static json_t *table_to_json(const struct instar_target_table *table)
{
	json_t *columns = json_array();
	json_t *indexes = json_array();
	json_t *json =
		json_pack("{so so so}", "columns", columns, "indexes", indexes, "key", instar_ids_to_json(&table->key));

	for (size_t i = 0; i < table->column_count; i++)
		json_array_append_new(columns, column_to_json(&table->columns[i]));
	for (size_t i = 0; i < table->index_count; i++) {
		json_t *index = instar_index_to_json(&table->indexes[i].shape);

		instar_json_set_text(index, "target_name", table->indexes[i].name);
		instar_json_set_flag(index, "deferred", table->indexes[i].deferred);
		json_array_append_new(indexes, index);
	}
	instar_json_set_id(json, "id", table->id);
	instar_json_set_text(json, "namespace", table->namespace);
	instar_json_set_text(json, "name", table->name);
	instar_json_set_flag(json, "key_deferrable", table->key_deferrable);
	instar_json_set_flag(json, "key_is_pending", table->key_is_pending);
	instar_json_set_flag(json, "tracks_keys", table->tracks_keys);
	instar_json_set_id(json, "version", table->version);
	return json;
}

static struct instar_target_table table_from_json(struct instar_arena *arena, const json_t *json)
{
	const json_t *columns = json_object_get(json, "columns");
	const json_t *indexes = json_object_get(json, "indexes");
	struct instar_target_table table = {
		.id = instar_json_id(json, "id"),
		.namespace = instar_json_copy(arena, json, "namespace"),
		.name = instar_json_copy(arena, json, "name"),
		.columns = INSTAR_NEW(arena, struct instar_target_column, json_array_size(columns)),
		.column_count = json_array_size(columns),
		.key = instar_ids_from_json(arena, json_object_get(json, "key")),
		.key_deferrable = instar_json_flag(json, "key_deferrable"),
		.key_is_pending = instar_json_flag(json, "key_is_pending"),
		.indexes = INSTAR_NEW(arena, struct instar_target_index, json_array_size(indexes)),
		.index_count = json_array_size(indexes),
		.tracks_keys = instar_json_flag(json, "tracks_keys"),
		.version = (uint32_t)instar_json_id(json, "version"),
	};

	for (size_t i = 0; i < table.column_count; i++)
		table.columns[i] = column_from_json(arena, json_array_get(columns, i));
	for (size_t i = 0; i < table.index_count; i++) {
		const json_t *index = json_array_get(indexes, i);

		table.indexes[i].shape = instar_index_from_json(arena, index);
		table.indexes[i].name = instar_json_copy(arena, index, "target_name");
		table.indexes[i].deferred = instar_json_flag(index, "deferred");
	}
	return table;
}

json_t *instar_binding_to_json(const struct instar_binding *binding)
{
	json_t *json = json_pack("{so}", "table", table_to_json(&binding->table));

	instar_json_set_text(json, "source_name", binding->source_name);
	instar_json_set_flag(json, "exists", binding->exists);
	instar_json_set_flag(json, "detached", binding->detached);
	instar_json_set_flag(json, "missed_destruction", binding->missed_destruction);
	instar_json_set_flag(json, "retired", binding->retired);
	instar_json_set_flag(json, "keeps_rows", binding->keeps_rows);
	instar_json_set_flag(json, "lacks_rows", binding->lacks_rows);
	instar_json_set_flag(json, "copied", binding->copied);
	instar_json_set_flag(json, "has_ghosts", binding->has_ghosts);
	instar_json_set_int(json, "write_mode", binding->write_mode);
	instar_json_set_id(json, "rules_digest", binding->rules_digest);
	instar_json_set_id(json, "resync", binding->resync);
	instar_json_set_int(json, "need", binding->need);
	instar_json_set_id(json, "need_since", binding->need_since);
	instar_json_set_id(json, "copy", binding->copy);
	instar_json_set_text(json, "copy_position", binding->copy_position);
	instar_json_set_int(json, "need_again", binding->need_again);
	instar_json_set_flag(json, "only_mends", binding->only_mends);
	return json;
}

struct instar_binding *instar_binding_from_json(struct instar_arena *arena, const json_t *json)
{
	struct instar_binding *binding = INSTAR_NEW(arena, struct instar_binding, 1);

	*binding = (struct instar_binding){
		.table = table_from_json(arena, json_object_get(json, "table")),
		.source_name = instar_json_copy(arena, json, "source_name"),
		.exists = instar_json_flag(json, "exists"),
		.detached = instar_json_flag(json, "detached"),
		.missed_destruction = instar_json_flag(json, "missed_destruction"),
		.retired = instar_json_flag(json, "retired"),
		.keeps_rows = instar_json_flag(json, "keeps_rows"),
		.lacks_rows = instar_json_flag(json, "lacks_rows"),
		.copied = instar_json_flag(json, "copied"),
		.has_ghosts = instar_json_flag(json, "has_ghosts"),
		.write_mode = (enum instar_write_mode)instar_json_int(json, "write_mode"),
		.rules_digest = instar_json_id(json, "rules_digest"),
		.resync = instar_json_id(json, "resync"),
		.need = (enum instar_need)instar_json_int(json, "need"),
		.need_since = instar_json_id(json, "need_since"),
		.copy = instar_json_id(json, "copy"),
		.copy_position = instar_json_copy(arena, json, "copy_position"),
		.need_again = (enum instar_need)instar_json_int(json, "need_again"),
		.only_mends = instar_json_flag(json, "only_mends"),
	};
	return binding;
}
