/*
 * Supports a child that only starts the run's main process and then exits, as a container runtime does. The
 * runtime passes the PID and terminal through the directory `spec->handover`. The orphaned main process is
 * then reparented to the shim.
 */
#pragma once

#include "child.h"

/* Returns the descriptor for launch errors: a file in that directory or the monitor's, or else stderr. */
int handover_error_fd(const struct spec *spec);

/* Call before the fork. Listens for the main process's terminal, if it will have one. */
bool handover_prepare(const struct spec *spec);

/* Waits for the runtime to exit, then points `child` at the main process. Sets errno if it returns false. */
bool handover_await(const struct spec *spec, struct child *child);
