/* The name servers that a run's resolver forwards to. */
#ifndef REEVE_UPSTREAM_H
#define REEVE_UPSTREAM_H

#include "dns.h"
#include "spec.h"

#include <netinet/in.h>

#define UPSTREAM_TIMEOUT_MS 4000

union server_address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

struct upstream {
    union server_address servers[MAX_NAME_SERVERS];
    size_t count;
};

/* Those that the request names, and then those that its resolv.conf has at this moment. */
struct upstream upstream_read(const struct resolver_spec *spec);

/* Returns a connected socket of this type, or -1. */
int upstream_connect(const union server_address *server, int type);

/* False for a response that the next server may improve on. */
bool upstream_is_final(const unsigned char *response);

/* Asks each server in turn over TCP, and replaces the query by the response. It blocks. */
void upstream_ask(const struct upstream *upstream, struct dns_message *message);

#endif
