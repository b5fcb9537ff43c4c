/* record.h - what the supervisor keeps about workers and pipelines for the sake of those who watch it */
#ifndef RECORD_H
#define RECORD_H

#include <instar/json.h>

struct child_record {
	uint64_t starts;        /* of processes, under this service */
	int64_t retrying_since; /* by the steady clock */
	int64_t current_at;     /* when a target last had all that the source had committed, as far as is known */

	bool is_alerted;       /* on_halt was told of its present trouble */
	size_t alerted_tables; /* and of this many of its suspended tables */

	uint64_t library_stamp; /* of the plugin's file, when its process was last started */
	bool is_outdated;       /* the pipeline's successor does not keep it */
};

struct pipeline_record {
	json_t *report;   /* the reader's facts, as last looked at */
	int64_t moved_at; /* when they last showed a new transaction, by the steady clock */
	json_t *complete; /* the last of them that left nothing unread on the source; or NULL */
	int64_t complete_at;
	uint64_t wait_serial; /* of the last `wait` */
	int64_t wait_at;

	bool has_new_folder; /* this service has made it */
	bool is_full;        /* on_halt was told so */
	int64_t saved_at;    /* its notes, by the steady clock */
};

#endif
