/* The process that answers a run's DNS queries. It drops its privileges before it reads any. */
#pragma once

#include "spec.h"

/* Serves both sockets until they have been idle for a while. `directory` contains the table. */
void responder_serve(const struct resolver_spec *spec, int directory, int datagrams, int streams);
