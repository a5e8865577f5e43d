/*
 * Carries routed devices' DNS queries through a SOCKS5 proxy, over TCP, which is all that many proxies carry.
 * Each query or connection has a child of its own, with a deadline.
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
#define PATIENCE_SECONDS 15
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

struct way {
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

static bool exchange(int fd, const void *request, size_t length, unsigned char *answer, size_t expected) {
    return write_fully(fd, request, length) == length && read_fully(fd, answer, expected);
}

static bool log_in(int fd, const char *login) {
    const char *colon = strchr(login, ':');
    size_t user = colon == NULL ? 0 : (size_t)(colon - login);
    size_t password = colon == NULL ? 0 : strlen(colon + 1);
    unsigned char request[3 + 2 * MAX_FIELD_BYTES] = {1, (unsigned char)user};
    unsigned char answer[2];
    if (user == 0 || user > MAX_FIELD_BYTES || password > MAX_FIELD_BYTES) {
        return false;
    }
    memcpy(request + 2, login, user + 1 + password);
    request[2 + user] = (unsigned char)password;
    return exchange(fd, request, 3 + user + password, answer, sizeof answer) && answer[1] == 0;
}

/* Returns a connection to the name server, or -1. */
static int dial(const struct way *way) {
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    unsigned char offers = way->login[0] == '\0' ? 1 : 2;
    unsigned char greeting[] = {SOCKS_VERSION, offers, NO_LOGIN, BY_PASSWORD};
    unsigned char request[10] = {SOCKS_VERSION, CONNECT, 0, IPV4};
    unsigned char answer[MAX_FIELD_BYTES + 2];
    memcpy(request + 4, &way->server.sin_addr, 4);
    memcpy(request + 8, &way->server.sin_port, 2);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&way->proxy, sizeof way->proxy) != 0 ||
        !exchange(fd, greeting, 2U + offers, answer, 2) ||
        (answer[1] != NO_LOGIN && !(answer[1] == BY_PASSWORD && log_in(fd, way->login))) ||
        !exchange(fd, request, sizeof request, answer, 5) || answer[1] != 0) {
        return -1;
    }
    /* The rest of the address that the proxy has bound, and its port. */
    size_t rest = answer[3] == NAME ? answer[4] : answer[3] == IPV6 ? 15 : 3;
    return read_fully(fd, answer, rest + 2) ? fd : -1;
}

/* One that is too long is cut to its question, which has the device ask again over TCP. */
static void answer_datagram(const struct way *way, int fd, struct dns_message *message,
                            const struct sockaddr_in *sender) {
    size_t end = dns_question_end(message->bytes, ntohs(message->length));
    size_t room = dns_room_for_answer(message->bytes, ntohs(message->length), end);
    int server = end == 0 ? -1 : dial(way);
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

static void answer_stream(const struct way *way, int device, struct dns_message *message) {
    int server = dial(way);
    while (server >= 0 && dns_receive(device, message) && dns_send(server, message) &&
           dns_receive(server, message) && dns_send(device, message)) {
        alarm(PATIENCE_SECONDS);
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

/* Returns true in the child. With too many there is none, and the device asks again. */
static bool in_new_child(void) {
    static int children;
    while (waitpid(-1, NULL, WNOHANG) > 0) {
        children--;
    }
    pid_t child = children < MAX_CHILDREN ? fork() : -1;
    children += child > 0;
    if (child == 0) {
        alarm(PATIENCE_SECONDS);
    }
    return child == 0;
}

int relay_names(char **words) {
    static struct dns_message message;
    const char *login = getenv("REEVE_LOGIN");
    struct sockaddr_in own = address_of(words[0], atoi(words[1]));
    struct way way = {address_of(words[2], atoi(words[3])), address_of(words[4], DNS_PORT),
                      login ? login : ""};
    uid_t user = (uid_t)atoi(words[5]);
    if (setgroups(0, NULL) != 0 || setgid(user) != 0 || setuid(user) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
        die("cannot become user %d", user);
    }
    int datagrams = listen_at(&own, SOCK_DGRAM);
    int streams = listen_at(&own, SOCK_STREAM);
    struct pollfd ready[] = {{datagrams, POLLIN, 0}, {streams, POLLIN, 0}};
    while (poll(ready, 2, -1) > 0) {
        struct sockaddr_in sender;
        socklen_t size = sizeof sender;
        ssize_t length =
            recvfrom(datagrams, message.bytes, sizeof message.bytes, 0, (struct sockaddr *)&sender, &size);
        if (length >= DNS_HEADER_BYTES && in_new_child()) {
            message.length = htons((uint16_t)length);
            answer_datagram(&way, datagrams, &message, &sender);
            _exit(0);
        }
        int device = accept(streams, NULL, NULL);
        if (device >= 0 && in_new_child()) {
            answer_stream(&way, device, &message);
            _exit(0);
        }
        if (device >= 0) {
            close(device);
        }
    }
    die("cannot wait for queries");
}
