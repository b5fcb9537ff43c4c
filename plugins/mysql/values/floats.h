/* floats.h - floating-point numbers as the shortest text that reads back */
#ifndef FLOATS_H
#define FLOATS_H

#include <instar/memory.h>

/* These are false for NaN and the infinities, which no server stores. */

/* As the model spells them. A zero has no sign, since MariaDB shows none. */
bool put_float(struct instar_buffer *text, float number);
bool put_double(struct instar_buffer *text, double number);

bool put_json_double(struct instar_buffer *text, double number); /* as MySQL prints it */

#endif
