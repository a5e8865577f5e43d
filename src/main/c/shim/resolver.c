#include "resolver.h"

#include "../common/io.h"
#include "../common/process.h"
#include "privileges.h"
#include "process_tree.h"
#include "responder.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define BY_PIDFD 3 /* P_PIDFD, which older headers lack */

enum {
    DATAGRAMS,
    STREAMS,
    SOCKETS
};

union rights {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(SOCKETS * sizeof(int))];
};

static const struct resolver_spec *settings;
static int channel[2] = {-1, -1}; /* the shim's end, and the child's */
static int sockets[SOCKETS] = {-1, -1};
static int responder = -1; /* a pidfd */

static void close_pair(int pair[2]) {
    for (int i = 0; i < 2; i++) {
        close(pair[i]);
        pair[i] = -1;
    }
}

static void stop_responder(void) {
    siginfo_t info;
    if (responder >= 0) {
        syscall(SYS_pidfd_send_signal, responder, SIGKILL, NULL, 0);
        waitid((idtype_t)BY_PIDFD, (id_t)responder, &info, WEXITED);
        close(responder);
        responder = -1;
    }
}

/* The responder must not be mistaken for a leftover process of the service, and the sockets must not keep the
 * namespace alive. */
static void shut_down(void) {
    stop_responder();
    close_pair(channel);
    close_pair(sockets);
}

bool resolver_prepare(const struct spec *spec) {
    if (spec->resolver.address == NULL) {
        return true;
    }
    settings = &spec->resolver;
    tree_on_leader_exit(shut_down);
    return socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, channel) == 0;
}

static int bind_socket(int type) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(settings->port)};
    int fd = socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool bound = fd >= 0 && inet_pton(AF_INET, settings->address, &address.sin_addr) == 1 &&
                 bind(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
                 (type == SOCK_DGRAM || listen(fd, SOMAXCONN) == 0);
    return bound ? fd : -1;
}

bool resolver_listen(void) {
    if (settings == NULL) {
        return true;
    }
    if ((settings->link != NULL &&
         !write_file(text("/proc/sys/net/ipv4/conf/%s/route_localnet", settings->link), "1")) ||
        (sockets[DATAGRAMS] = bind_socket(SOCK_DGRAM)) < 0 ||
        (sockets[STREAMS] = bind_socket(SOCK_STREAM)) < 0) {
        return false;
    }
    union rights rights = {.bytes = {0}};
    rights.header.cmsg_len = CMSG_LEN(sizeof sockets);
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&rights.header), sockets, sizeof sockets);
    struct msghdr message = {.msg_control = &rights, .msg_controllen = sizeof rights};
    return sendmsg(channel[1], &message, 0) == 0;
}

static void receive_sockets(void) {
    union rights rights;
    struct msghdr message = {.msg_control = &rights, .msg_controllen = sizeof rights};
    if (recvmsg(channel[0], &message, MSG_CMSG_CLOEXEC) == 0 && CMSG_FIRSTHDR(&message) != NULL &&
        rights.header.cmsg_len == CMSG_LEN(sizeof sockets)) {
        memcpy(sockets, CMSG_DATA(&rights.header), sizeof sockets);
    }
    close_pair(channel);
}

/* Without a responder, a pending query would wake the shim in a busy loop. The client will retry. */
static void drop_query(void) {
    recv(sockets[DATAGRAMS], NULL, 0, 0);
    close(accept(sockets[STREAMS], NULL, NULL));
}

static void keep_only_sockets(void) {
    int copies[SOCKETS];
    for (int i = 0; i < SOCKETS; i++) {
        copies[i] = fcntl(sockets[i], F_DUPFD, STDERR_FILENO + 1 + SOCKETS);
    }
    for (int i = 0; i < SOCKETS; i++) {
        sockets[i] = dup2(copies[i], STDERR_FILENO + 1 + i);
    }
    close_from(STDERR_FILENO + 1 + SOCKETS);
    silence_standard_streams();
}

static bool enter_run_network(void) {
    int network = ioctl(sockets[DATAGRAMS], SIOCGSKNS);
    return network >= 0 && setns(network, CLONE_NEWNET) == 0 && close(network) == 0;
}

/* Signals stay blocked, as in the shim, so the responder keeps answering during a stop's grace period. */
static _Noreturn void become_responder(pid_t shim) {
    const struct spec unprivileged = {.switch_user = settings->user != 0,
                                      .uid = settings->user,
                                      .gid = settings->user,
                                      .limit_capabilities = true,
                                      .no_new_privileges = true};
    keep_only_sockets();
    int directory = open(settings->directory, O_PATH | O_DIRECTORY);
    prctl(PR_SET_NAME, "reeve-dns");
    /* A change of user clears the parent-death signal, so that is set last. */
    if ((!settings->inside || enter_run_network()) && privileges_drop(&unprivileged) == NULL &&
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == shim) {
        responder_serve(settings, directory, sockets[DATAGRAMS], sockets[STREAMS]);
    } else {
        drop_query();
    }
    _exit(0);
}

static void start_responder(void) {
    pid_t shim = getpid();
    pid_t child = fork();
    if (child == 0) {
        become_responder(shim);
    }
    responder = child < 0 ? -1 : (int)syscall(SYS_pidfd_open, child, 0);
    if (responder < 0 && child > 0) {
        kill(child, SIGKILL);
    }
    if (responder < 0) {
        drop_query();
    }
}

void resolver_watch(struct pollfd watched[RESOLVER_FDS]) {
    int awaited = channel[0] >= 0 ? channel[0] : responder;
    watched[0] = (struct pollfd){awaited >= 0 ? awaited : sockets[DATAGRAMS], POLLIN, 0};
    watched[1] = (struct pollfd){awaited >= 0 ? -1 : sockets[STREAMS], POLLIN, 0};
}

void resolver_serve(const struct pollfd watched[RESOLVER_FDS]) {
    if ((watched[0].revents | watched[1].revents) == 0) {
        return;
    }
    if (channel[0] >= 0) {
        receive_sockets();
    } else if (responder >= 0) {
        stop_responder();
    } else if (sockets[DATAGRAMS] >= 0) {
        start_responder();
    }
}
