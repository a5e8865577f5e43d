/* Sets a child's user and capabilities. */
#ifndef REEVE_PRIVILEGES_H
#define REEVE_PRIVILEGES_H

#include "spec.h"

/* Returns NULL on success, or the name of the failed step, with errno set. */
const char *privileges_drop(const struct spec *spec);

#endif
