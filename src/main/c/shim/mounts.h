/* Builds a sandbox's file system from the steps that the agent planned. See docs/internals/formats.md. */
#pragma once

#include "spec.h"

/* Call in a new mount namespace. On failure it logs the step and leaves errno set. */
bool mounts_apply(const struct spec *spec);
