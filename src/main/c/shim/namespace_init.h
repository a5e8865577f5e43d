/*
 * PID 1 of a private PID namespace. The service cannot be PID 1: it would ignore the signals that it does not
 * handle, and its exit would kill the other processes without a grace period. So the service remains the
 * shim's child, and this process adopts orphans on the shim's behalf.
 */
#pragma once

#include "spec.h"

/* Call as the first fork after unshare(CLONE_NEWPID). */
bool namespace_init_start(const struct spec *spec);
