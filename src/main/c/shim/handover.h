/*
 * A child that only launches the run's main process, as a container runtime does, and then exits. The two
 * meet in the folder `spec->handover`. The main process is orphaned, and so becomes the shim's own child.
 */
#ifndef REEVE_HANDOVER_H
#define REEVE_HANDOVER_H

#include "child.h"

/* Where the steps of a launch say what went wrong: a file in that folder, or else stderr. */
int handover_complaints(const struct spec *spec);

/* Before the fork. Listens for the main process's terminal, if it is to have one. */
bool handover_prepare(const struct spec *spec);

/* Waits for the launcher, and makes `child` stand for the main process. False, with errno set, without one.
 */
bool handover_await(const struct spec *spec, struct child *child);

#endif
