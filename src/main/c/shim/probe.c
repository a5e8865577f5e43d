/* Runs a health check's command. Its output goes to stdout, and a launch error goes to stderr. */
#include "../common/io.h"
#include "../common/process.h"
#include "child.h"
#include "modes.h"
#include "process_tree.h"

#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define MAX_OUTPUT_BYTES 4096 /* fits in any pipe, so the agent can read it after the exit */
#define NOT_STARTED 127

static void relay(int fd) {
    static size_t room = MAX_OUTPUT_BYTES;
    char buffer[MAX_OUTPUT_BYTES];
    ssize_t length = fd < 0 ? 0 : read(fd, buffer, sizeof buffer);
    if (length > 0) {
        size_t kept = (size_t)length < room ? (size_t)length : room;
        write_fully(STDOUT_FILENO, buffer, kept);
        room -= kept;
    }
}

static int await_all(struct child *child, int signals) {
    enum {
        OUT,
        ERR,
        SIGNALS,
        AGENT,
        FD_COUNT
    };
    int status = 0;
    bool ending = false;
    while (tree_reap(&child->pid, &status)) {
        ending |= child->pid == 0;
        if (ending) {
            tree_kill(NULL);
        }
        struct pollfd ready[FD_COUNT] = {
            [OUT] = {child->output[0], POLLIN, 0},
            [ERR] = {child->output[1], POLLIN, 0},
            [SIGNALS] = {signals, POLLIN, 0},
            [AGENT] = {ending ? -1 : STDIN_FILENO, POLLIN, 0},
        };
        poll(ready, FD_COUNT, ending ? CHILD_SCAN_MS : -1);
        ending |= ready[AGENT].revents != 0;
        for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
            ending |= info.ssi_signo == SIGTERM;
        }
        relay(child->output[0]);
        relay(child->output[1]);
    }
    relay(child->output[0]);
    relay(child->output[1]);
    return exit_code(status);
}

int probe(void) {
    struct spec spec;
    struct child child;
    struct failure failure;
    spec_read(STDIN_FILENO, &spec);
    int signals = capture_signals();
    tree_become_subreaper();
    if (child_start(&spec, &child, &failure)) {
        int code = await_all(&child, signals);
        if (child_launched(&child, &failure)) {
            fputs("finished\n", stderr); /* distinguishes the command's exit from this process's death */
            return code;
        }
    }
    fprintf(stderr, "step=%s errno=%d\n", failure.step, failure.error);
    return NOT_STARTED;
}
