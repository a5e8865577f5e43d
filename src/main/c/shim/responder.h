/* The process that answers a run's DNS queries. It has no privileges by the time that it reads one. */
#ifndef REEVE_RESPONDER_H
#define REEVE_RESPONDER_H

#include "spec.h"

/* Serves both sockets until they have been idle for a while. `folder` has the table. */
void responder_serve(const struct resolver_spec *spec, int folder, int datagrams, int streams);

#endif
