/* Forks a shim for each request on stdin, until one fails. Writes a byte at start-up and one per shim. */
#include "../common/io.h"
#include "modes.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The strings of argv are contiguous in memory, and `ps` shows their current contents. */
static void retitle(char **arguments, const char *name) {
    size_t room = strlen(arguments[1]) + 1 + strlen(arguments[2]);
    memset(arguments[1], 0, room);
    snprintf(arguments[1], room, "run %s", name);
}

/* Reads the request after the fork, so that no shim has another service's environment in its memory. */
static _Noreturn void become_shim(char **arguments, int listening) {
    static struct spec spec;
    spec_read(STDIN_FILENO, &spec);
    if (!spec.arguments[0] || !spec.instance_dir || !spec.token || !spec.log_dir || !spec.log_size ||
        !spec.log_files) {
        die("the launch request lacks a command, a directory, a token or a log limit");
    }
    retitle(arguments, basename(spec.instance_dir));
    supervise(&spec, listening);
    _exit(0);
}

/* Forks twice, so that no shim is a descendant of the agent. */
static bool spawn_one(char **arguments) {
    int listening[2];
    pid_t parent = pipe2(listening, O_CLOEXEC) == 0 ? fork() : -1;
    if (parent < 0) {
        die("cannot fork");
    }
    if (parent == 0) {
        close(listening[0]);
        pid_t shim = fork();
        if (shim == 0) {
            become_shim(arguments, listening[1]);
        }
        if (shim < 0) {
            die("cannot fork");
        }
        _exit(0);
    }
    char byte;
    close(listening[1]);
    bool listens = read_fully(listening[0], &byte, 1);
    close(listening[0]);
    waitpid(parent, NULL, 0);
    return listens && write_fully(STDOUT_FILENO, &byte, 1) == 1;
}

int spawn(char **arguments) {
    setsid(); /* so that Ctrl-C on a foreground agent does not reach it */
    write_fully(STDOUT_FILENO, "+", 1);
    for (;;) {
        struct pollfd request = {STDIN_FILENO, POLLIN, 0};
        if (poll(&request, 1, -1) > 0 && !(request.revents & POLLIN)) {
            return 0;
        }
        if ((request.revents & POLLIN) && !spawn_one(arguments)) {
            return 1;
        }
    }
}
