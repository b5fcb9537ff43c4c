/* lag.h - how far each target is behind its source */
#ifndef LAG_H
#define LAG_H

#include "service/service.h"

void lag_observe(struct pipeline *pipeline); /* after anything has happened */
double lag_seconds(const struct child *writer);

#endif
