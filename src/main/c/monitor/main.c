/*
 * The monitor: the host's end of a microVM. To its shim it is a proxy for the guest's process, with the same
 * streams, signals and exit status. Its instructions come in a plan file. See docs/internals/formats.md.
 */
#include "../common/io.h"
#include "../common/report.h"
#include "plan.h"
#include "session.h"
#include "supervisor.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CLOCK_SPAN_MICROSECONDS 50000
#define CLOCK_TRIES 20

static _Noreturn void run(void) {
    int ends[2];
    pid_t supervisor = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (supervisor < 0) {
        plan_fail("cannot fork");
    }
    if (supervisor == 0) {
        close(ends[0]);
        _exit(supervise_vm(ends[1]));
    }
    close(ends[1]);
    plan_drop_privileges();
    struct outcome outcome = session_relay(ends[0]);
    close(ends[0]);
    if (outcome.timed_out) {
        kill(supervisor, SUPERVISOR_ABORT);
    }
    int status = 0;
    waitpid(supervisor, &status, 0);
    if (!outcome.reported && status != 0) {
        outcome.code = exit_code(status);
    }
    session_exit(&outcome);
}

static _Noreturn void enter(void) {
    int stream = unix_socket(script_require(&plan, "gate", 1)->args[1], false);
    if (stream < 0) {
        plan_fail("cannot reach its guest");
    }
    plan_drop_privileges();
    struct outcome outcome = session_relay(stream);
    session_exit(&outcome);
}

/* Prints the TSC frequency in kHz. Each end of the interval uses the fastest of several readings. */
static int measure_clock(void) {
#ifdef __x86_64__
    double nanoseconds[2] = {0}, ticks[2] = {0};
    for (int end = 0; end < 2; end++) {
        usleep(end == 0 ? 0 : CLOCK_SPAN_MICROSECONDS);
        unsigned long long fastest = ~0ull;
        for (int i = 0; i < CLOCK_TRIES; i++) {
            struct timespec now;
            unsigned long long before = __builtin_ia32_rdtsc();
            clock_gettime(CLOCK_MONOTONIC, &now);
            unsigned long long taken = __builtin_ia32_rdtsc() - before;
            if (taken < fastest) {
                fastest = taken;
                ticks[end] = (double)(before + taken / 2);
                nanoseconds[end] = (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
            }
        }
    }
    return printf("%.0f\n", (ticks[1] - ticks[0]) * 1e6 / (nanoseconds[1] - nanoseconds[0])) < 0;
#else
    return 1;
#endif
}

int main(int count, char **arguments) {
    if (count == 2 && strcmp(arguments[1], "clock") == 0) {
        return measure_clock();
    }
    if (count != 3 || (strcmp(arguments[1], "run") != 0 && strcmp(arguments[1], "enter") != 0)) {
        fputs("usage: reeve-vm run PLAN | enter PLAN | clock\nThis program is internal to Reeve.\n", stderr);
        return 2;
    }
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC);
    plan_read(arguments[2]);
    if (strcmp(arguments[1], "run") == 0) {
        run();
    }
    enter();
}
