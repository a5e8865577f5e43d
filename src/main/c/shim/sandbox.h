/*
 * Creates a run's namespaces or, with `spec->join`, joins those of a running process. The functions that
 * return a string return NULL on success, or the name of the failed step, with errno set.
 */
#pragma once

#include "spec.h"

/* Call before the fork. Enters the user namespace, and sets the PID namespace for children. */
const char *sandbox_enter_outer(const struct spec *spec);

/* Enters the other namespaces. Call in the child after joining cgroups, whose files the sandbox may hide. */
const char *sandbox_enter_inner(const struct spec *spec);

/* Returns a pidfd that becomes readable when the joined or entered process exits, or -1 if there is none. */
int sandbox_joined_pidfd(void);

/* Opens a terminal in the joined mount namespace, so that it has a path there. Returns -1 without devpts. */
int sandbox_open_terminal(const struct spec *spec, int flags);

/* True if the shim itself enters namespaces, which everything that it starts would inherit. */
bool sandbox_changes_shim(const struct spec *spec);
