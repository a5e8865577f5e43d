#include "control.h"

#include "../common/io.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define BACKLOG 4

static void disconnect(struct control *control) {
    if (control->agent >= 0) {
        close(control->agent);
    }
    control->agent = -1;
}

void control_listen(struct control *control, int directory) {
    /* A relative name, because the directory's path may be longer than a socket address. */
    const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "control"};
    unlinkat(directory, address.sun_path, 0);
    control->agent = -1;
    control->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (control->listener < 0 || fchdir(directory) != 0 ||
        bind(control->listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(control->listener, BACKLOG) != 0 || chdir("/") != 0) {
        die("cannot listen on the control socket");
    }
}

void control_close(struct control *control) {
    close(control->listener);
    disconnect(control);
}

bool control_accept(struct control *control) {
    int agent = accept4(control->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (agent < 0) {
        return false;
    }
    disconnect(control);
    control->agent = agent;
    return true;
}

void control_send(struct control *control, const char *message, size_t length) {
    if (control->agent >= 0 && send(control->agent, message, length, MSG_NOSIGNAL) != (ssize_t)length) {
        disconnect(control);
    }
}

/* The agent sends each command in one write, and a Unix socket does not split two bytes. */
bool control_receive(struct control *control, struct command *command) {
    if (control->agent < 0) {
        return false;
    }
    ssize_t length = read(control->agent, command, sizeof *command);
    if (length != sizeof *command && (length >= 0 || errno != EAGAIN)) {
        disconnect(control);
    }
    return length == sizeof *command;
}
