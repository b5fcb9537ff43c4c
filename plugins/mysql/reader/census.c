/* census.c - a source with today's tables and no log, for what is asked beside the reader */
#include "reader/source.h"

enum {
	MOST_LOCK_WAITS = 3, /* of a second each */
};

static void begin_nothing(struct instar_stream *stream, const struct instar_origin *origin)
{
	(void)stream;
	(void)origin;
}

static int commit_nothing(struct instar_stream *stream, const char *token, struct instar_error *err)
{
	(void)stream;
	(void)token;
	(void)err;
	return 0;
}

static void note_others(const struct survey *survey, struct name_list *others)
{
	for (size_t i = 0; i < survey->finding_count; i++) {
		if (survey->findings[i].is_no_table)
			name_list_add(others, survey->findings[i].name);
	}
}

/* With no log to catch up on, findings hold at once. A parent in another database takes another round. */
static int survey_all(struct instar_source *source, struct name_list *others, struct instar_error *err)
{
	struct survey *survey = &source->survey;

	for (int waits = 0; survey->is_wanted;) {
		int found = inspect_server(source, err);

		if (found < 0)
			return -1;
		if (!found && ++waits == MOST_LOCK_WAITS) {
			instar_fail(err, INSTAR_RETRY, "cannot read the tables' definitions, since one is locked");
			return instar_hint(err, "Try again when the statement that is changing it has ended.");
		}
		note_others(survey, others);
		survey->is_wanted = !found;
		survey->is_under_way = found;
		if (adopt_findings(source, err) < 0)
			return -1;
		survey_drop_findings(survey);
	}
	return 0;
}

int census_take(const struct instar_source_options *options, const struct instar_host *host,
	struct instar_source **opened, struct name_list *others, struct instar_error *err)
{
	struct instar_source *source = source_new(options, host);

	source->host.begin = begin_nothing;
	source->host.commit = commit_nothing;
	if (server_connect(source->settings, SERVER_PLAIN, &source->control, err) < 0 ||
		charsets_load(&source->control, source->settings, &source->charsets, err) < 0 ||
		source_open_schema(source, &options->tables, err) < 0 || survey_all(source, others, err) < 0) {
		source_close(source);
		return -1;
	}
	*opened = source;
	return 0;
}
