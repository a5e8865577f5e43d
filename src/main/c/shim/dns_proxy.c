/*
 * Relays DNS queries from routed devices through a SOCKS5 proxy. It uses TCP, because many proxies do not
 * support UDP. Each query or connection is handled by a child process with a timeout.
 */
#include "../common/io.h"
#include "dns.h"
#include "modes.h"

#include <arpa/inet.h>
#include <grp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_CHILDREN 256
#define TIMEOUT_SECONDS 15
#define MAX_FIELD_BYTES 255

enum {
    SOCKS_VERSION = 5,
    NO_LOGIN = 0,
    BY_PASSWORD = 2,
    CONNECT = 1,
    IPV4 = 1,
    NAME = 3,
    IPV6 = 4
};

struct upstream {
    struct sockaddr_in proxy;
    struct sockaddr_in server;
    const char *login; /* USER:PASSWORD, or empty */
};

static struct sockaddr_in address_of(const char *host, int port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    if (inet_pton(AF_INET, host, &address.sin_addr) != 1) {
        die("%s is not an IPv4 address", host);
    }
    return address;
}

static bool exchange(int fd, const void *request, size_t length, unsigned char *response, size_t expected) {
    return write_fully(fd, request, length) == length && read_fully(fd, response, expected);
}

static bool log_in(int fd, const char *login) {
    const char *colon = strchr(login, ':');
    size_t user = colon == NULL ? 0 : (size_t)(colon - login);
    size_t password = colon == NULL ? 0 : strlen(colon + 1);
    unsigned char request[3 + 2 * MAX_FIELD_BYTES] = {1, (unsigned char)user};
    unsigned char response[2];
    if (user == 0 || user > MAX_FIELD_BYTES || password > MAX_FIELD_BYTES) {
        return false;
    }
    memcpy(request + 2, login, user + 1 + password);
    request[2 + user] = (unsigned char)password;
    return exchange(fd, request, 3 + user + password, response, sizeof response) && response[1] == 0;
}

/* Returns a connection to the name server, or -1. */
static int dial(const struct upstream *upstream) {
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    unsigned char offers = upstream->login[0] == '\0' ? 1 : 2;
    unsigned char greeting[] = {SOCKS_VERSION, offers, NO_LOGIN, BY_PASSWORD};
    unsigned char request[10] = {SOCKS_VERSION, CONNECT, 0, IPV4};
    unsigned char response[MAX_FIELD_BYTES + 2];
    memcpy(request + 4, &upstream->server.sin_addr, 4);
    memcpy(request + 8, &upstream->server.sin_port, 2);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&upstream->proxy, sizeof upstream->proxy) != 0 ||
        !exchange(fd, greeting, 2U + offers, response, 2) ||
        (response[1] != NO_LOGIN && !(response[1] == BY_PASSWORD && log_in(fd, upstream->login))) ||
        !exchange(fd, request, sizeof request, response, 5) || response[1] != 0) {
        return -1;
    }
    /* Skips the rest of the bound address and its port. */
    size_t rest = response[3] == NAME ? response[4] : response[3] == IPV6 ? 15 : 3;
    return read_fully(fd, response, rest + 2) ? fd : -1;
}

/* An oversized response is truncated to its question, so that the device retries over TCP. */
static void answer_datagram(const struct upstream *upstream, int fd, struct dns_message *message,
                            const struct sockaddr_in *sender) {
    size_t end = dns_question_end(message->bytes, ntohs(message->length));
    size_t room = dns_max_response_size(message->bytes, ntohs(message->length), end);
    int server = end == 0 ? -1 : dial(upstream);
    if (server >= 0 && dns_send(server, message) && dns_receive(server, message)) {
        size_t length = ntohs(message->length);
        if (length > room) {
            length = end < room ? end : DNS_HEADER_BYTES;
            message->bytes[2] |= DNS_TRUNCATED;
            memset(message->bytes + 6, 0, 6);
        }
        sendto(fd, message->bytes, length, 0, (const struct sockaddr *)sender, sizeof *sender);
    }
}

static void answer_stream(const struct upstream *upstream, int device, struct dns_message *message) {
    int server = dial(upstream);
    while (server >= 0 && dns_receive(device, message) && dns_send(server, message) &&
           dns_receive(server, message) && dns_send(device, message)) {
        alarm(TIMEOUT_SECONDS);
    }
}

static int listen_at(const struct sockaddr_in *address, int type) {
    int fd = socket(AF_INET, type | SOCK_NONBLOCK, 0);
    int yes = 1;
    if (fd < 0 || (type == SOCK_STREAM && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0) ||
        bind(fd, (const struct sockaddr *)address, sizeof *address) != 0 ||
        (type == SOCK_STREAM && listen(fd, MAX_CHILDREN) != 0)) {
        die("cannot listen on port %d", ntohs(address->sin_port));
    }
    return fd;
}

/* Returns true in the child. At the limit it does not fork, and the device retries. */
static bool fork_worker(void) {
    static int children;
    while (waitpid(-1, NULL, WNOHANG) > 0) {
        children--;
    }
    pid_t child = children < MAX_CHILDREN ? fork() : -1;
    children += child > 0;
    if (child == 0) {
        alarm(TIMEOUT_SECONDS);
    }
    return child == 0;
}

int dns_proxy(char **args) {
    static struct dns_message message;
    const char *login = getenv("REEVE_LOGIN");
    struct sockaddr_in local = address_of(args[0], atoi(args[1]));
    struct upstream upstream = {address_of(args[2], atoi(args[3])), address_of(args[4], DNS_PORT),
                                login ? login : ""};
    uid_t user = (uid_t)atoi(args[5]);
    if (setgroups(0, NULL) != 0 || setgid(user) != 0 || setuid(user) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
        die("cannot become user %d", user);
    }
    int datagrams = listen_at(&local, SOCK_DGRAM);
    int streams = listen_at(&local, SOCK_STREAM);
    struct pollfd ready[] = {{datagrams, POLLIN, 0}, {streams, POLLIN, 0}};
    while (poll(ready, 2, -1) > 0) {
        struct sockaddr_in sender;
        socklen_t size = sizeof sender;
        ssize_t length =
            recvfrom(datagrams, message.bytes, sizeof message.bytes, 0, (struct sockaddr *)&sender, &size);
        if (length >= DNS_HEADER_BYTES && fork_worker()) {
            message.length = htons((uint16_t)length);
            answer_datagram(&upstream, datagrams, &message, &sender);
            _exit(0);
        }
        int device = accept(streams, NULL, NULL);
        if (device >= 0 && fork_worker()) {
            answer_stream(&upstream, device, &message);
            _exit(0);
        }
        if (device >= 0) {
            close(device);
        }
    }
    die("cannot wait for queries");
}
