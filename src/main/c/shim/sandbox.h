/*
 * A run's namespaces: new ones, or with `spec->join` those of a live process. The functions that return text
 * return NULL, or else the name of the step that failed, with errno set.
 */
#ifndef REEVE_SANDBOX_H
#define REEVE_SANDBOX_H

#include "spec.h"

/* Before the fork: the user namespace, and the PID namespace that children are born in. */
const char *sandbox_enter_outer(const struct spec *spec);

/* After the fork, and after joining cgroups, whose files the sandbox may close: all the others. */
const char *sandbox_enter_inner(const struct spec *spec);

/* Readable once the process that was joined or entered has ended; -1 if none was. */
int sandbox_joined(void);

/* A new terminal of the joined mount namespace, where it has a name; -1 if that has none of its own. */
int sandbox_open_terminal(const struct spec *spec, int flags);

/* Whether the shim itself enters namespaces, which all that it starts would then be in. */
bool sandbox_changes_shim(const struct spec *spec);

#endif
