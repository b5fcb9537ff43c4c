/* ledger.h - all of a writer but its format, for a log that is one file, named by the setting `path`
 *
 * Bytes are appended as they come. What commits them is PATH.state, which holds the host's notes and the file's length
 * and is replaced in one step. A writer that opens locks the file, and cuts off whatever lies beyond that length. */
#ifndef INSTAR_LEDGER_H
#define INSTAR_LEDGER_H

#include <instar/writer.h>

/* Appends the buffer's bytes, and frees them. */
int instar_ledger_append(struct instar_target *ledger, struct instar_buffer *bytes, struct instar_error *err);
/* Of a ledger that observes: 1 with its next committed line, which is the caller's to change until the next call; 0
 * at the end; or -1. */
int instar_ledger_next_line(struct instar_target *ledger, char **line, struct instar_error *err);

int instar_ledger_open(
	const struct instar_target_options *options, struct instar_target **ledger, struct instar_error *err);
void instar_ledger_close(struct instar_target *ledger);
int instar_ledger_load(
	struct instar_target *ledger, struct instar_arena *arena, struct instar_notes *notes, struct instar_error *err);
int instar_ledger_save(struct instar_target *ledger, const char *name, const char *value, struct instar_error *err);
int instar_ledger_flush(struct instar_target *ledger, struct instar_error *err);
int instar_ledger_examine(struct instar_target *ledger, struct instar_findings *findings, struct instar_error *err);

/* The members of an instar_writer that a ledger fills. */
#define INSTAR_LEDGER_CALLBACKS                                                                                        \
	.open = instar_ledger_open, .close = instar_ledger_close, .load = instar_ledger_load,                          \
	.save = instar_ledger_save, .flush = instar_ledger_flush, .examine = instar_ledger_examine

#endif
