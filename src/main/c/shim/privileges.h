/* Whom a child runs as, and what it may do. */
#ifndef REEVE_PRIVILEGES_H
#define REEVE_PRIVILEGES_H

#include "spec.h"

/* Returns NULL, or else the name of the step that failed, with errno set. */
const char *privileges_drop(const struct spec *spec);

#endif
