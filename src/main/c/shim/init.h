/*
 * PID 1 of a private PID namespace. The service cannot be that: it would be deaf to signals that it does not
 * handle, and its exit would kill the rest without their grace period. It stays the shim's own child, and
 * this process stands in for the shim as the parent of orphans.
 */
#ifndef REEVE_INIT_H
#define REEVE_INIT_H

#include "spec.h"

/* Call as the first fork after unshare(CLONE_NEWPID). */
bool init_start(const struct spec *spec);

#endif
