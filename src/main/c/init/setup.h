/* The steps by which a host sets its guest up. See docs/internals/formats.md. */
#ifndef REEVE_SETUP_H
#define REEVE_SETUP_H

#include "../channel/script.h"

/* Returns NULL, or why a step failed, in words that follow "its guest". */
const char *set_up(struct script script);

#endif
