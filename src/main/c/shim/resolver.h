/*
 * A run's DNS resolver. Its sockets are bound in the run's new network namespace, and the shim holds them.
 * The shim forks a responder when a query waits, so an idle run has none and a dead one is replaced.
 */
#ifndef REEVE_RESOLVER_H
#define REEVE_RESOLVER_H

#include "spec.h"

#include <poll.h>

#define RESOLVER_WATCHED 2

/* In the shim, before it forks its child. Like the others, it does nothing for a run without a resolver. */
bool resolver_prepare(const struct spec *spec);

/* In the child, once it has its network. Binds the sockets, and sends them to the shim. */
bool resolver_listen(void);

/* Fills in what the shim is to poll. */
void resolver_watch(struct pollfd watched[RESOLVER_WATCHED]);

/* Acts on the result of that poll. */
void resolver_serve(const struct pollfd watched[RESOLVER_WATCHED]);

#endif
