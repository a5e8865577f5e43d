#include "launcher.h"

#include "io.h"
#include "process.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_STRINGS 128
#define MAX_REQUEST_BYTES (256 << 10)

int launcher_listen(const char *path) {
    unlink(path);
    return unix_socket(path, true);
}

int launcher_accept(int listener, pid_t *peer) {
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0) {
        return -1;
    }
    struct ucred caller;
    socklen_t length = sizeof caller;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &caller, &length) != 0 || caller.uid != geteuid()) {
        close(connection);
        return -1;
    }
    *peer = caller.pid;
    return connection;
}

char **read_strings(int fd) {
    static char *strings[MAX_STRINGS + 1];
    static char bytes[MAX_REQUEST_BYTES];
    size_t count = 0;
    size_t start = 0;
    for (size_t at = 0; at < sizeof bytes && count <= MAX_STRINGS && read_fully(fd, bytes + at, 1); at++) {
        if (bytes[at] != '\0') {
            continue;
        }
        if (at == start) {
            strings[count] = NULL;
            return strings;
        }
        strings[count++] = bytes + start;
        start = at + 1;
    }
    errno = 0;
    die("the request is incomplete or too long");
}

static _Noreturn void run_request(int connection) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        dup2(connection, fd);
    }
    close_from(STDERR_FILENO + 1);
    reset_signals();
    char **command = read_strings(STDIN_FILENO);
    if (command[0] == NULL) {
        _exit(0);
    }
    execve(command[0], command, (char *[]){NULL});
    die("cannot run %s", command[0]);
}

/* Starts it as a sibling, because a shim is a subreaper and kills all its descendants when its run ends. */
void launcher_serve(int connection) {
    if (syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0) == 0) {
        run_request(connection);
    }
    close(connection);
}

void launcher_serve_next(int listener) {
    pid_t peer;
    int connection = launcher_accept(listener, &peer);
    if (connection >= 0) {
        launcher_serve(connection);
    }
}
