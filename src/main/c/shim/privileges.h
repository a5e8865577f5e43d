/* Sets a child's user and capabilities. */
#pragma once

#include "spec.h"

/* Returns NULL on success, or the name of the failed step, with errno set. */
const char *privileges_drop(const struct spec *spec);
