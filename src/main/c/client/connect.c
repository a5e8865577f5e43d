#include "../common/io.h"
#include "client.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const char *absolute_path_from_env(const char *name) {
    const char *value = getenv(name);
    return value != NULL && value[0] == '/' ? value : NULL;
}

/* Must match the rule in ReeveHome.java, which documents it. */
static const char *run_directory(void) {
    const char *base = getenv("REEVE_HOME");
    if (base != NULL && base[0] != '\0') {
        return text("%s/run", base);
    }
    if (geteuid() == 0) {
        return "/run/reeve";
    }
    if ((base = absolute_path_from_env("XDG_STATE_HOME")) != NULL) {
        return text("%s/reeve/run", base);
    }
    base = absolute_path_from_env("HOME");
    return base == NULL ? NULL : text("%s/.local/state/reeve/run", base);
}

bool agent_socket_exists(void) {
    const char *path = run_directory();
    return path != NULL && access(text("%s/agent.sock", path), F_OK) == 0;
}

int agent_connect(void) {
    const char *path = run_directory();
    int directory = path == NULL ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) {
        return -1;
    }
    /* Through /proc, because the directory's path may be longer than a socket address. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/agent.sock", directory);
    /* Non-blocking, because connecting to a frozen agent with a full backlog would never return. */
    int agent = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (agent < 0 || connect(agent, (const struct sockaddr *)&address, sizeof address) != 0) {
        return -1;
    }
    /* The request includes the caller's environment, which must not reach another user. */
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (getsockopt(agent, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0) {
        die("cannot identify the process listening on %s/agent.sock", path);
    }
    if (peer.uid != geteuid()) {
        fail("forbidden",
             text("the agent at %s/agent.sock belongs to user %u, not to you. Run reeve as that user, or set "
                  "REEVE_HOME to a directory that you own",
                  path, peer.uid));
    }
    return agent;
}
