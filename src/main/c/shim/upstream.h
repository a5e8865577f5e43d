/* The name servers that a run's resolver forwards to. */
#pragma once

#include "dns.h"
#include "spec.h"

#include <netinet/in.h>

#define UPSTREAM_TIMEOUT_MS 4000

union server_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

struct upstream {
    union server_address servers[MAX_NAME_SERVERS];
    size_t count;
};

/* Returns the servers in the request, followed by those currently in its resolv.conf. */
struct upstream upstream_read(const struct resolver_spec *spec);

/* Returns a connected socket of this type, or -1. */
int upstream_connect(const union server_address *server, int type);

/* Returns false for SERVFAIL and REFUSED, after which the next server should be tried. */
bool upstream_is_final(const unsigned char *response);

/* Queries each server in turn over TCP, and replaces the query with the response. Blocks. */
void upstream_query(const struct upstream *upstream, struct dns_message *message);
