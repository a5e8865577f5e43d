#include "../common/io.h"
#include "client.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const char *absolute_setting(const char *name) {
    const char *value = getenv(name);
    return value != NULL && value[0] == '/' ? value : NULL;
}

/* The same rule as Home.java's, which documents it. */
static const char *run_folder(void) {
    const char *base = getenv("REEVE_HOME");
    if (base != NULL && base[0] != '\0') {
        return text("%s/run", base);
    }
    if (geteuid() == 0) {
        return "/run/reeve";
    }
    if ((base = absolute_setting("XDG_STATE_HOME")) != NULL) {
        return text("%s/reeve/run", base);
    }
    base = absolute_setting("HOME");
    return base == NULL ? NULL : text("%s/.local/state/reeve/run", base);
}

bool agent_left_socket(void) {
    const char *path = run_folder();
    return path != NULL && access(text("%s/agent.sock", path), F_OK) == 0;
}

int agent_connect(void) {
    const char *path = run_folder();
    int folder = path == NULL ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return -1;
    }
    /* Through /proc, because the folder's path may be longer than a socket address. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/agent.sock", folder);
    /* Non-blocking, because connecting to a frozen agent with a full backlog would never return. */
    int agent = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (agent < 0 || connect(agent, (const struct sockaddr *)&address, sizeof address) != 0) {
        return -1;
    }
    /* The caller's environment is about to be sent, and is for no other user's eyes. */
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (getsockopt(agent, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0) {
        die("cannot tell who listens on %s/agent.sock", path);
    }
    if (peer.uid != geteuid()) {
        errno = 0;
        die("the agent at %s/agent.sock belongs to user %u, not to you. Run reeve as that user, or set "
            "REEVE_HOME to a folder of your own",
            path, peer.uid);
    }
    return agent;
}
