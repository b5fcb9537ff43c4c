/* notes.h - what a pipeline keeps in its history's file for the next service, and for commands that find none */
#ifndef NOTES_H
#define NOTES_H

#include "service/service.h"

/* Reads them from the history, which is open. */
int notes_recall(struct pipeline *pipeline, struct instar_error *err);
/* Gives a child that is new what was noted of it; a target that has no notes gets some. */
void notes_restore(struct child *child);
/* Saves them if they have news, without waiting for the disk. */
void notes_refresh(struct pipeline *pipeline);

#endif
