/* Runs the setup script that the host sends to its guest. See docs/internals/formats.md. */
#pragma once

#include "../channel/script.h"

/* Returns NULL on success, or an error message to which the host prefixes "its guest". */
const char *run_setup(struct script script);
