/* remove.c - take back what a pipeline has made on its source, then delete its state
 *
 * In that order: the state tells this pipeline's slot from that of another with the same name. */
#include "errand/errand.h"

#include "base/log.h"
#include "base/state_dir.h"

struct removals {
	struct instar_findings findings;
	struct instar_buffer *output;
};

static void put_removal(
	struct instar_findings *findings, enum instar_finding_kind kind, const char *text, const char *fix)
{
	struct instar_buffer *output = ((struct removals *)findings)->output;

	instar_buffer_put(output, kind == INSTAR_FINDING_CHANGE ? "source: " : "source: warning: ");
	log_put_plain(output, text);
	if (fix) {
		instar_buffer_put(output, "\n    ");
		log_put_plain(output, fix);
	}
	instar_buffer_char(output, '\n');
}

enum status remove_pipeline(struct errand *errand)
{
	const char *name = errand->pipeline->name;
	struct removals removals = { { put_removal }, &errand->output };
	struct instar_source_options options;
	struct loaded_plugin plugin;

	if (errand_load_source(errand, &plugin, &options) < 0 ||
		(plugin.reader.remove && plugin.reader.remove(&options, &removals.findings, &errand->err) < 0)) {
		instar_context(&errand->err, "pipeline %s is not removed: source", name);
		return STATUS_FAILED;
	}
	if (state_dir_discard(errand->state_dir, name, &errand->err) < 0)
		return STATUS_FAILED;
	instar_buffer_printf(&errand->output,
		"Pipeline %s is removed, and its targets keep their data.\n"
		"Take it out of the configuration, or the next start or reload sets it up anew.\n",
		name);
	return STATUS_DONE;
}
