/*
 * Starts a daemon with a double fork. Prints "pid N", then the first line that the daemon writes to
 * descriptor 3. Exits with 0 if that line arrived, 1 if the daemon died first, and 2 on a timeout.
 */
#include "../common/io.h"
#include "../common/process.h"
#include "modes.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define READY_FD 3
#define DAEMON_UMASK 077

enum outcome {
    READY,
    DIED,
    TIMED_OUT,
};

static _Noreturn void exec_daemon(int log, int ready, char **command) {
    dprintf(ready, "pid %d\n", getpid());
    silence_standard_streams();
    if (dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0 || dup2(ready, READY_FD) < 0 ||
        chdir("/") != 0) {
        die("cannot detach");
    }
    close_from(READY_FD + 1);
    umask(DAEMON_UMASK);
    reset_signals();
    execv(command[0], command);
    die("cannot run %s", command[0]);
}

static enum outcome relay_lines(int ready, int64_t deadline) {
    for (int lines = 0; lines < 2;) {
        struct pollfd readable = {ready, POLLIN, 0};
        char byte;
        if (poll(&readable, 1, ms_until(deadline)) == 0) {
            return TIMED_OUT;
        }
        if (!read_fully(ready, &byte, 1)) {
            return DIED;
        }
        putchar(byte);
        lines += byte == '\n';
    }
    return READY;
}

int daemonize(const char *log_path, int timeout_ms, char **command) {
    int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    int ready[2];
    if (log < 0 || pipe(ready) != 0) {
        die("cannot open %s", log_path);
    }
    pid_t leader = fork();
    if (leader < 0) {
        die("cannot fork");
    }
    if (leader == 0) {
        /* After the second fork the process is not a session leader, so it can never acquire a terminal. */
        pid_t daemon = setsid() < 0 ? -1 : fork();
        if (daemon < 0) {
            die("cannot fork");
        }
        if (daemon == 0) {
            exec_daemon(log, ready[1], command);
        }
        _exit(0);
    }
    close(ready[1]);
    waitpid(leader, NULL, 0);
    return (int)relay_lines(ready[0], monotonic_ms() + timeout_ms);
}
