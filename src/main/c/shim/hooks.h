/*
 * Hooks are host programs that configure a new namespace: they map its users, or add its interfaces and
 * addresses. The launch request calls them "errands".
 */
#pragma once

#include "spec.h"

bool hooks_exist(const struct spec *spec, const char *stage);

/* Runs the hooks of `stage` in order, with `subject` for the argument {pid}. Stops at the first failure. */
bool hooks_run(const struct spec *spec, const char *stage, pid_t subject);

/* Calls unshare(), then runs the hooks of `stage` in the namespaces that this process has just left. */
bool hooks_unshare(const struct spec *spec, const char *stage, int kinds);
