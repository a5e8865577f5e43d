/* Builds a sandbox's view of the files, by the steps that the agent planned. See docs/internals/formats.md.
 */
#ifndef REEVE_MOUNTS_H
#define REEVE_MOUNTS_H

#include "spec.h"

/* Call in a new mount namespace. On failure it names the step on stderr, and leaves errno set. */
bool mounts_apply(const struct spec *spec);

#endif
