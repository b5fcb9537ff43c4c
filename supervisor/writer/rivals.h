/* rivals.h - other services, pipelines and targets that write to the same place */
#ifndef RIVALS_H
#define RIVALS_H

#include "writer/writer.h"

/* Takes the checkpoint's note, or NULL if there is none. Halts if the target is no longer this service's. */
int rivals_check_tenure(struct writer *writer, const char *checkpoint, struct instar_error *err);
void rivals_sign(const struct writer *writer, json_t *checkpoint);

/* Whether the note stands in place of a binding whose table another has taken; if so, it is remembered. */
bool rivals_recall_loss(struct writer *writer, const char *note);
/* Before a table that is there is adopted: takes it from any other that writes it, or halts. */
int rivals_take_table(struct writer *writer, const struct table_job *job, struct instar_error *err);

#endif
