/*
 * A run's DNS resolver. Its sockets are bound in the run's network namespace and held by the shim. The shim
 * forks a responder when a query arrives, so an idle run has none and a dead one is replaced.
 */
#pragma once

#include "spec.h"

#include <poll.h>

#define RESOLVER_FDS 2

/* Call in the shim, before the fork. All of these functions do nothing for a run without a resolver. */
bool resolver_prepare(const struct spec *spec);

/* Call in the child, once its network exists. Binds the sockets and sends them to the shim. */
bool resolver_listen(void);

/* Fills in the descriptors to poll. */
void resolver_watch(struct pollfd watched[RESOLVER_FDS]);

/* Handles the result of that poll. */
void resolver_serve(const struct pollfd watched[RESOLVER_FDS]);
