#include "responder.h"

#include "../common/io.h"
#include "dns.h"
#include "upstream.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define IDLE_MS 10000
#define MAX_FORWARDS 256 /* their sockets fit the usual limit of 1024 descriptors */
#define MAX_CONNECTIONS 32
#define MAX_QUERY_BYTES 1232
#define NEXT_SERVER_MS 1000
#define CONNECTION_SECONDS 30
#define LISTENERS 2

/* A UDP query forwarded upstream. Servers are tried in turn, and a late response is still accepted. */
struct forward {
    struct sockaddr_in client;
    struct upstream upstream;
    int sockets[MAX_NAME_SERVERS]; /* -1 unless that server may still respond */
    size_t tried;
    int64_t deadline;
    size_t length;
    unsigned char query[MAX_QUERY_BYTES];
};

static const struct resolver_spec *settings;
static int table_directory, datagram_socket;
static struct forward forwards[MAX_FORWARDS];
static size_t forward_count;
static int connections;
static struct dns_message message;

static void seed_random(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    srandom((unsigned)now.tv_nsec ^ (unsigned)getpid());
}

/* The agent replaces the table by renaming, so each query sees a complete, current table. */
static size_t respond_locally(size_t length, size_t room) {
    struct stat status;
    int fd = openat(table_directory, settings->table, O_RDONLY);
    size_t size = fd >= 0 && fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *mapping = size == 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    struct dns_table table = {mapping, mapping == MAP_FAILED ? 0 : size, settings->group};
    bool can_forward = settings->server_count > 0 || settings->servers_from != NULL;
    size_t result = dns_respond(message.bytes, length, room, table, can_forward);
    if (mapping != MAP_FAILED) {
        munmap(mapping, size);
    }
    return result;
}

static void reply(const struct sockaddr_in *client, const unsigned char *response, size_t length) {
    sendto(datagram_socket, response, length, 0, (const struct sockaddr *)client, sizeof *client);
}

static void close_sockets(struct forward *forward) {
    for (size_t i = 0; i < forward->tried; i++) {
        close(forward->sockets[i]);
    }
}

/* Moves the last forward into the freed slot. */
static void finish(struct forward *forward, const unsigned char *response, size_t length) {
    reply(&forward->client, response, length);
    close_sockets(forward);
    *forward = forwards[--forward_count];
}

static void fail(struct forward *forward) {
    finish(forward, forward->query, dns_respond_empty(forward->query, forward->length, DNS_SERVER_FAILURE));
}

static void try_next_server(struct forward *forward) {
    while (forward->tried < forward->upstream.count) {
        size_t i = forward->tried++;
        int fd = upstream_connect(&forward->upstream.servers[i], SOCK_DGRAM | SOCK_NONBLOCK);
        if (fd >= 0 && send(fd, forward->query, forward->length, 0) >= 0) {
            forward->sockets[i] = fd;
            forward->deadline = monotonic_ms() + NEXT_SERVER_MS;
            break;
        }
        close(fd);
    }
    if (forward->tried == forward->upstream.count) {
        forward->deadline = monotonic_ms() + UPSTREAM_TIMEOUT_MS;
    }
    for (size_t i = 0; i < forward->tried; i++) {
        if (forward->sockets[i] >= 0) {
            return;
        }
    }
    fail(forward);
}

static void advance(struct forward *forward, const struct pollfd *ready) {
    for (size_t i = 0; i < forward->tried; i++) {
        if (ready[i].revents == 0) {
            continue;
        }
        ssize_t length = recv(forward->sockets[i], message.bytes, sizeof message.bytes, 0);
        if (length >= 0 && (length < DNS_HEADER_BYTES || memcmp(message.bytes, forward->query, 2) != 0)) {
            continue; /* not a response to this query */
        }
        if (length >= 0 && upstream_is_final(message.bytes)) {
            finish(forward, message.bytes, (size_t)length);
        } else {
            close(forward->sockets[i]);
            forward->sockets[i] = -1;
            try_next_server(forward);
        }
        return;
    }
    if (monotonic_ms() < forward->deadline) {
        return;
    }
    if (forward->tried < forward->upstream.count) {
        try_next_server(forward);
    } else {
        fail(forward);
    }
}

static void handle_datagram(void) {
    struct sockaddr_in client;
    socklen_t size = sizeof client;
    ssize_t received =
        recvfrom(datagram_socket, message.bytes, MAX_QUERY_BYTES, 0, (struct sockaddr *)&client, &size);
    if (received < DNS_HEADER_BYTES || (message.bytes[2] & DNS_RESPONSE) != 0) {
        return;
    }
    size_t length = (size_t)received;
    size_t room = dns_max_response_size(message.bytes, length, dns_question_end(message.bytes, length));
    size_t answered = respond_locally(length, room);
    if (answered == 0 && forward_count == MAX_FORWARDS) {
        answered = dns_respond_empty(message.bytes, length, DNS_SERVER_FAILURE);
    }
    if (answered > 0) {
        reply(&client, message.bytes, answered);
        return;
    }
    struct forward *forward = &forwards[forward_count++];
    *forward = (struct forward){.client = client, .upstream = upstream_read(settings), .length = length};
    memset(forward->sockets, -1, sizeof forward->sockets);
    memcpy(forward->query, message.bytes, length);
    try_next_server(forward);
}

static _Noreturn void serve_connection(int client, pid_t parent) {
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &timer, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    seed_random();
    for (size_t i = 0; i < forward_count; i++) {
        close_sockets(&forwards[i]);
    }
    for (alarm(CONNECTION_SECONDS); getppid() == parent && dns_receive(client, &message);) {
        alarm(CONNECTION_SECONDS);
        size_t answered = respond_locally(ntohs(message.length), sizeof message.bytes);
        if (answered > 0) {
            message.length = htons((uint16_t)answered);
        } else {
            struct upstream upstream = upstream_read(settings);
            upstream_query(&upstream, &message);
        }
        if (!dns_send(client, &message)) {
            break;
        }
    }
    _exit(0);
}

/* TCP is rare, so each connection gets a process. Connections over the limit are closed. */
static void accept_connection(int listener) {
    int client = accept(listener, NULL, NULL);
    pid_t parent = getpid();
    pid_t child = client >= 0 && connections < MAX_CONNECTIONS ? fork() : -1;
    if (child == 0) {
        serve_connection(client, parent);
    }
    connections += child > 0;
    close(client);
}

void responder_serve(const struct resolver_spec *spec, int directory, int datagrams, int streams) {
    static struct pollfd ready[LISTENERS + MAX_FORWARDS * MAX_NAME_SERVERS];
    settings = spec;
    table_directory = directory;
    datagram_socket = datagrams;
    seed_random();
    ready[0] = (struct pollfd){datagrams, POLLIN, 0};
    ready[1] = (struct pollfd){streams, POLLIN, 0};
    for (;;) {
        size_t watched = LISTENERS;
        int64_t deadline = monotonic_ms() + IDLE_MS;
        for (size_t i = 0; i < forward_count; i++) {
            deadline = forwards[i].deadline < deadline ? forwards[i].deadline : deadline;
            for (size_t server = 0; server < MAX_NAME_SERVERS; server++) {
                ready[watched++] = (struct pollfd){forwards[i].sockets[server], POLLIN, 0};
            }
        }
        int events = poll(ready, watched, ms_until(deadline));
        while (waitpid(-1, NULL, WNOHANG) > 0) {
            connections--;
        }
        if (events < 0 || (events == 0 && forward_count == 0 && connections == 0)) {
            return;
        }
        for (size_t i = forward_count; i-- > 0;) {
            advance(&forwards[i], ready + LISTENERS + i * MAX_NAME_SERVERS);
        }
        if (ready[0].revents != 0) {
            handle_datagram();
        }
        if (ready[1].revents != 0) {
            accept_connection(streams);
        }
    }
}
