/*
 * Tunnels one TCP connection into a private network, for a probe. It first connects to the agent from the
 * host's network, and prints that socket's port so that the agent can identify the connection.
 */
#include "../channel/streams.h"
#include "../common/io.h"
#include "modes.h"
#include "sandbox.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define GUEST_TIMEOUT_MS 30000

static int dial(const char *host, uint16_t port) {
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    bool is_ipv4 = inet_pton(AF_INET, host, &ipv4.sin_addr) == 1;
    if (!is_ipv4 && inet_pton(AF_INET6, host, &ipv6.sin6_addr) != 1) {
        errno = EINVAL;
        return -1;
    }
    int fd = socket(is_ipv4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct sockaddr *address = is_ipv4 ? (struct sockaddr *)&ipv4 : (struct sockaddr *)&ipv6;
    return fd >= 0 && connect(fd, address, is_ipv4 ? sizeof ipv4 : sizeof ipv6) == 0 ? fd : -1;
}

static int dial_in_guest(const char *monitor_socket, const char *host, uint16_t port) {
    int fd = unix_socket(monitor_socket, false);
    char request[TUNNEL_REQUEST_BYTES] = "";
    unsigned char error = ECONNRESET;
    snprintf(request, sizeof request, "%c%u %s", STREAM_TUNNEL, port, host);
    if (fd < 0 || write_fully(fd, request, sizeof request) != sizeof request) {
        return -1;
    }
    struct pollfd response = {fd, POLLIN, 0};
    if (poll(&response, 1, GUEST_TIMEOUT_MS) == 1) {
        read_fully(fd, &error, 1);
    }
    errno = error;
    return error == 0 ? fd : -1;
}

static void relay(int agent, int service) {
    static char buffer[16 << 10];
    struct pollfd ready[] = {{agent, POLLIN, 0}, {service, POLLIN, 0}};
    while (poll(ready, 2, -1) > 0) {
        int from = ready[0].revents != 0 ? 0 : 1;
        ssize_t length = read(ready[from].fd, buffer, sizeof buffer);
        if (length <= 0 || write_fully(ready[!from].fd, buffer, (size_t)length) != (size_t)length) {
            return;
        }
    }
}

int tunnel(uint16_t agent_port, const char *host, uint16_t port) {
    struct spec spec;
    spec_read(STDIN_FILENO, &spec);
    struct sockaddr_in local = {0};
    socklen_t length = sizeof local;
    int agent = dial("127.0.0.1", agent_port);
    bool inside = agent >= 0 && getsockname(agent, (struct sockaddr *)&local, &length) == 0 &&
                  sandbox_enter_outer(&spec) == NULL && sandbox_enter_inner(&spec) == NULL;
    int service = !inside                       ? -1
                  : spec.monitor_socket != NULL ? dial_in_guest(spec.monitor_socket, host, port)
                                                : dial(host, port);
    if (service < 0) {
        dprintf(STDOUT_FILENO, "errno=%d\ninside=%d\n", errno, inside);
        return 1;
    }
    dprintf(STDOUT_FILENO, "port=%d\n", ntohs(local.sin_port));
    close(STDOUT_FILENO);
    relay(agent, service);
    return 0;
}

int tunnel_guest_end(const char *host, uint16_t port) {
    int service = dial(host, port);
    unsigned char error = service < 0 ? (unsigned char)errno : 0;
    if (write_fully(STDOUT_FILENO, &error, 1) == 1 && service >= 0) {
        relay(STDIN_FILENO, service);
    }
    return 0;
}
