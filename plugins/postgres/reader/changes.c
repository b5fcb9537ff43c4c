/* changes.c - turn a statement's announcements into one schema change
 *
 * A partition is a hidden table; whatever adds or removes its rows is a change to its root. */
#include "reader/source.h"

/* Bits of pg_event_trigger_table_rewrite_reason(). */
enum {
	REWRITE_FOR_TYPE = 4
};

struct report {
	struct instar_source *source;
	bool by_trigger;
	struct instar_change change;
	struct instar_map places; /* each table's entry in `change` */
};

static struct report start_report(struct instar_source *source, const char *statement, size_t most_tables)
{
	return (struct report){
		.source = source,
		.by_trigger = statement != NULL,
		.change = { statement, INSTAR_NEW(&source->statement, struct instar_table_change, most_tables), 0 },
	};
}

/* It starts as a change that leaves the table as it is. */
static struct instar_table_change *entry_for(struct report *report, uint64_t oid)
{
	struct instar_table_change *entry = instar_map_get(&report->places, oid);

	if (!entry) {
		entry = &report->change.tables[report->change.table_count++];
		*entry = (struct instar_table_change){ .table_id = lineage_id(report->source, oid),
			.after = source_table(report->source, oid),
			.discovered = true };
		instar_map_put(&report->places, oid, entry);
	}
	return entry;
}

static int finish_report(struct report *report, struct instar_error *err)
{
	struct instar_source *source = report->source;
	int rc = report->change.table_count ? source->host.change(source->host.stream, &report->change, err) : 0;

	for (size_t i = 0; i < report->places.count; i++) {
		const struct instar_table_change *entry = report->places.entries[i].value;

		if (!entry->after)
			lineage_forget(source, report->places.entries[i].id);
	}
	source->changes++;
	instar_map_free(&report->places);
	return rc;
}

/* The root whose rows this table holds, or 0. */
static uint64_t holds_rows_of(const json_t *description)
{
	return instar_json_flag(description, "partitioned") ? 0 : instar_json_id(description, "root");
}

static bool is_read(const json_t *description)
{
	return instar_json_flag(description, "logged") && instar_json_flag(description, "published");
}

static void follow_partition(struct report *report, const struct announcement *announcement, const json_t *old,
	const json_t *new, bool missed_rows)
{
	uint64_t old_root = holds_rows_of(old);
	uint64_t new_root = holds_rows_of(new);
	bool in_baseline = !old && !report->source->has_baseline && !announcement->is_new;
	bool arrives = new_root != old_root && !announcement->is_new && !announcement->is_empty && !in_baseline;

	if (old_root && old_root != new_root) {
		entry_for(report, old_root)->rows_removed = true;
		entry_for(report, old_root)->discovered = false;
	}
	if (new_root && (arrives || missed_rows))
		entry_for(report, new_root)->rows_added = true;
	if (new_root && arrives)
		entry_for(report, new_root)->discovered = false;
}

/* The root that a partition has left, or 0. */
static uint64_t donor_of(const struct instar_source *source, const json_t *old, const json_t *new)
{
	uint64_t root = instar_json_id(old, "root");

	return root && root != instar_json_id(new, "root") ? lineage_id(source, root) : 0;
}

static void follow_table(struct report *report, uint64_t oid, const struct announcement *announcement)
{
	struct instar_source *source = report->source;
	const struct instar_table *known = source_table(source, oid);
	struct instar_table_change *entry = entry_for(report, oid);
	json_t *old = description_of(known);
	const char *text = lineage_translate(source, oid, announcement->description, known, KIN_BY_NUMBER);
	json_t *new = text ? instar_json_parse(text + DIGEST_LENGTH) : NULL;
	/* Where no trigger spoke, new files are the only sign of a rewrite. */
	bool new_storage = old && new && !report->by_trigger &&
		!instar_same(instar_json_text(old, "storage"), instar_json_text(new, "storage"));
	bool missed_rows = instar_map_remove(&source->lost, oid) || (old && !is_read(old) && is_read(new)) ||
		(new_storage && !source->watched);

	if (!new)
		relation_free(instar_map_remove(&source->relations, oid));
	entry->after = new ? description_to_table(&source->statement, entry->table_id, text, new) : NULL;
	if (!known) {
		entry->discovered = !announcement->is_new && !source->has_baseline;
		entry->rows_added = announcement->is_new ? missed_rows : !entry->discovered;
	} else if (known->hidden) {
		entry->discovered = false;
		entry->rows_added = true;
		entry->donor_id = donor_of(source, old, new);
	} else if (new) {
		entry->rows_added |= missed_rows;
		effects_find(&source->statement, old, new,
			(struct rewrite){ announcement->rewritten || new_storage,
				(announcement->rewritten & REWRITE_FOR_TYPE) || new_storage,
				report->by_trigger && source->statement_is_own ? report->change.statement : NULL },
			entry);
		entry->rows_added |= !report->by_trigger && effects_need_copy(known, entry);
	}
	follow_partition(report, announcement, old, new, missed_rows);
	json_decref(old);
	json_decref(new);
}

static void take_announcement(struct report *report, uint64_t oid, const struct announcement *announcement)
{
	struct instar_source *source = report->source;

	/* A rewrite that no description follows. */
	if (!announcement->announced) {
		refresh_lose_rows(source, oid);
		return;
	}
	if (announcement->is_ahead || !instar_map_get(&source->ahead, oid))
		follow_table(report, oid, announcement);
	else if (instar_map_get(&source->lost, oid))
		refresh_doubt(source, oid); /* this one is older than the description that is known */
}

int changes_report(struct instar_source *source, const char *statement, struct instar_error *err)
{
	int rc = 0;

	if (source->is_afresh)
		return 0; /* afresh_end() takes them all at once */
	if (source->announced.count) {
		/* Each may touch an old and a new root. */
		struct report report = start_report(source, statement, 3 * source->announced.count);

		for (size_t i = 0; i < source->announced.count; i++) {
			const struct announcement *announcement = source->announced.entries[i].value;

			take_announcement(&report, source->announced.entries[i].id, announcement);
		}
		rc = finish_report(&report, err);
	}
	source->announced.count = 0;
	instar_arena_free(&source->statement);
	return rc;
}

static bool truncates_every_partition(
	const struct instar_source *source, uint64_t root, const struct instar_map *truncated)
{
	const struct instar_table *table;
	bool every = true;

	for (size_t i = 0; every && (table = source->host.table_at(source->host.stream, i)); i++) {
		json_t *description = table->hidden && !instar_map_get(truncated, description_oid(table))
			? description_of(table)
			: NULL;

		every = holds_rows_of(description) != root;
		json_decref(description);
	}
	return every;
}

static void truncate_table(
	struct report *report, uint64_t oid, const struct instar_map *truncated, struct instar_buffer *statement)
{
	const struct instar_table *table = source_table(report->source, oid);
	uint64_t root = description_root(table);

	if (!table) {
		refresh_lose_rows(report->source, oid);
		return;
	}
	instar_buffer_printf(
		statement, "%s%s.%s", statement->length ? ", " : "TRUNCATE ", table->namespace, table->name);
	if (root && instar_map_get(&report->places, root))
		return;
	struct instar_table_change *entry = entry_for(report, root ? root : oid);
	entry->discovered = false;
	entry->truncated = !root || truncates_every_partition(report->source, root, truncated);
	entry->rows_removed = !entry->truncated;
}

int changes_truncate(struct instar_source *source, const uint32_t *oids, size_t count, struct instar_error *err)
{
	struct report report = start_report(source, NULL, count);
	struct instar_buffer statement = { 0 };
	struct instar_map truncated = { 0 };

	for (size_t i = 0; i < count; i++)
		instar_map_put(&truncated, oids[i], source);
	for (size_t i = 0; i < count; i++) {
		const struct relation *relation = instar_map_get(&source->relations, oids[i]);

		if (!relation || !relation->is_ours)
			truncate_table(&report, oids[i], &truncated, &statement);
	}
	report.change.statement = instar_buffer_text(&statement);
	int rc = finish_report(&report, err);
	instar_buffer_free(&statement);
	instar_map_free(&truncated);
	return rc;
}
