/* counters.c - at `quiesce`, bring the sequences of targets of the source's own engine up to the source's */
#include "errand/errand.h"

struct handover {
	struct errand *errand;
	struct loaded_plugin source;
	struct instar_source_options options;
	const struct instar_table **tables;
	size_t table_count;
	struct instar_buffer counters;
	bool has_read;
};

static int read_counters(struct handover *handover)
{
	struct instar_error *err = &handover->errand->err;

	if (handover->has_read)
		return 0;
	handover->has_read = true;
	if (handover->source.reader.read_counters(
		    &handover->options, handover->tables, handover->table_count, &handover->counters, err) < 0)
		return instar_context(err, "source");
	return 0;
}

static int raise_counters(struct handover *handover, const struct observed_target *observed)
{
	const struct instar_target_table **tables =
		INSTAR_NEW(&handover->errand->arena, const struct instar_target_table *, observed->binding_count);
	size_t count = 0;

	for (size_t i = 0; i < observed->binding_count; i++) {
		const struct instar_binding *binding = observed->bindings[i];

		if (binding->exists && !binding->detached && !binding->retired && binding->write_mode != INSTAR_APPEND)
			tables[count++] = &binding->table;
	}
	return observed->plugin.writer.raise_counters(
		observed->target, instar_buffer_text(&handover->counters), tables, count, &handover->errand->err);
}

static int hand_over_to(struct handover *handover, const struct target_config *target)
{
	struct errand *errand = handover->errand;
	struct observed_target observed;

	if (!instar_same(target->connector.plugin, errand->pipeline->source.connector.plugin))
		return 0;
	if (read_counters(handover) < 0)
		return -1;
	int rc = errand_observe_target(errand, target, &observed);
	if (rc == 0 && observed.plugin.writer.raise_counters && !observed.is_of_another_journal)
		rc = raise_counters(handover, &observed);
	errand_leave_target(&observed);
	return rc < 0 ? instar_context(&errand->err, "target %s", target->name) : 0;
}

static void list_tables(struct handover *handover, const struct catalog *catalog)
{
	const struct instar_table *table;

	handover->tables = INSTAR_NEW(&handover->errand->arena, const struct instar_table *, catalog->versions.count);
	for (size_t i = 0; (table = catalog_table_at(catalog, i)); i++) {
		if (instar_table_is_visible(table) && table->selected)
			handover->tables[handover->table_count++] = table;
	}
}

enum status counters_hand_over(struct errand *errand)
{
	const struct pipeline_config *pipeline = errand->pipeline;
	struct handover handover = { .errand = errand };
	struct catalog catalog = { 0 };
	int rc = errand_load_source(errand, &handover.source, &handover.options);

	if (rc == 0)
		rc = errand_load_catalog(errand, &catalog);
	list_tables(&handover, &catalog);
	for (size_t i = 0; rc == 0 && handover.source.reader.read_counters && i < pipeline->target_count; i++)
		rc = hand_over_to(&handover, &pipeline->targets[i]);
	instar_buffer_free(&handover.counters);
	catalog_free(&catalog);
	if (rc == 0)
		return STATUS_DONE;
	instar_context(&errand->err, "pipeline %s is quiesced, but its sequences are not brought up", pipeline->name);
	if (!errand->err.hint[0])
		instar_hint(&errand->err, "To try again: instar quiesce %s", pipeline->name);
	return STATUS_FAILED;
}
