#include "upstream.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_LINE_BYTES 1024
#define CODE_BITS 0x0f

static void add_server(struct upstream *upstream, const char *text) {
    char address[INET6_ADDRSTRLEN];
    snprintf(address, sizeof address, "%.*s", (int)strcspn(text, "%"), text);
    const char *zone = strchr(text, '%');
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(DNS_PORT)};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(DNS_PORT)};
    if (upstream->count == MAX_NAME_SERVERS) {
        return;
    }
    if (inet_pton(AF_INET, address, &ipv4.sin_addr) == 1) {
        upstream->servers[upstream->count++].ipv4 = ipv4;
    } else if (inet_pton(AF_INET6, address, &ipv6.sin6_addr) == 1) {
        if (zone != NULL && sscanf(zone + 1, "%u", &ipv6.sin6_scope_id) != 1) {
            ipv6.sin6_scope_id = if_nametoindex(zone + 1);
        }
        upstream->servers[upstream->count++].ipv6 = ipv6;
    }
}

static void add_configured(struct upstream *upstream, const char *path) {
    FILE *file = fopen(path, "re");
    char line[MAX_LINE_BYTES], address[MAX_LINE_BYTES];
    while (file != NULL && fgets(line, sizeof line, file) != NULL) {
        if (sscanf(line, " nameserver %1023[^ \t\r\n#;]", address) == 1) {
            add_server(upstream, address);
        }
    }
    if (file != NULL) {
        fclose(file);
    }
    if (upstream->count == 0) {
        add_server(upstream, "127.0.0.1"); /* the default in resolv.conf(5) */
    }
}

struct upstream upstream_read(const struct resolver_spec *spec) {
    struct upstream upstream = {.count = 0};
    for (size_t i = 0; i < spec->server_count; i++) {
        add_server(&upstream, spec->servers[i]);
    }
    if (spec->servers_from != NULL) {
        add_configured(&upstream, spec->servers_from);
    }
    return upstream;
}

int upstream_connect(const union server_address *server, int type) {
    const struct timeval timeout = {.tv_sec = UPSTREAM_TIMEOUT_MS / 1000};
    socklen_t size = server->any.sa_family == AF_INET ? sizeof server->ipv4 : sizeof server->ipv6;
    int fd = socket(server->any.sa_family, type, 0);
    if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
                    connect(fd, &server->any, size) != 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

bool upstream_is_final(const unsigned char *response) {
    int code = response[3] & CODE_BITS;
    return code != DNS_SERVER_FAILURE && code != DNS_REFUSED;
}

void upstream_query(const struct upstream *upstream, struct dns_message *message) {
    static struct dns_message response;
    for (size_t i = 0; i < upstream->count; i++) {
        struct pollfd server = {upstream_connect(&upstream->servers[i], SOCK_STREAM), POLLIN, 0};
        bool answered = server.fd >= 0 && dns_send(server.fd, message) &&
                        poll(&server, 1, UPSTREAM_TIMEOUT_MS) == 1 && dns_receive(server.fd, &response);
        close(server.fd);
        if (answered && upstream_is_final(response.bytes)) {
            memcpy(message, &response, sizeof response.length + ntohs(response.length));
            return;
        }
    }
    size_t length = dns_respond_empty(message->bytes, ntohs(message->length), DNS_SERVER_FAILURE);
    message->length = htons((uint16_t)length);
}
