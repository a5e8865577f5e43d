/*
 * Hooks are host programs that configure a new namespace: they map its users, or add its interfaces and
 * addresses. The launch request calls them "errands".
 */
#ifndef REEVE_HOOKS_H
#define REEVE_HOOKS_H

#include "spec.h"

bool hooks_exist(const struct spec *spec, const char *stage);

/* Runs the hooks of `stage` in order, replacing the argument {pid} with `subject`. Returns false at the first
 * failure. */
bool hooks_run(const struct spec *spec, const char *stage, pid_t subject);

/* Calls unshare(), then runs the hooks of `stage` in the namespaces that this process has just left. */
bool hooks_unshare(const struct spec *spec, const char *stage, int kinds);

#endif
