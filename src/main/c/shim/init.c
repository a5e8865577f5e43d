#include "init.h"

#include "../common/io.h"
#include "members.h"
#include "process.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#define SHIM 3
#define LEADER 2 /* the PID of the service, which the shim forks into the namespace next */

/* The agent stops what a dead shim left. Whatever it cannot find ends with this process. */
static _Noreturn void outlive_shim(int signals, int64_t grace_ms) {
    int64_t deadline = monotonic_ms() + grace_ms;
    do {
        poll(NULL, 0, MEMBER_SCAN_MS);
        members_reap_orphans(signals);
    } while (kill(-1, 0) == 0 && monotonic_ms() < deadline);
    _exit(0);
}

static _Noreturn void serve(int64_t grace_ms) {
    int signals = capture_signals();
    int stop_signal = 0;
    bool leader_gone = false;
    for (;;) {
        struct pollfd ready[] = {{SHIM, POLLIN, 0}, {signals, POLLIN, 0}};
        poll(ready, 2, stop_signal != 0 ? MEMBER_SCAN_MS : -1);
        unsigned char word = 0;
        if (ready[0].revents != 0 && !read_fully(SHIM, &word, 1)) {
            outlive_shim(signals, grace_ms);
        }
        bool asked = ready[0].revents != 0 && word == LEADER_GONE;
        leader_gone |= asked;
        stop_signal = word != 0 ? word & ~GROUP_ASKED : stop_signal;
        if ((word & GROUP_ASKED) != 0) {
            members_skip_group(LEADER);
        }
        if (!members_reap_orphans(signals) && leader_gone) {
            _exit(0);
        }
        if (asked) {
            write_fully(SHIM, &word, 1);
        }
        if (stop_signal != 0) {
            members_ask(stop_signal);
        }
    }
}

bool init_start(const struct spec *spec) {
    int link[2];
    pid_t init = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) == 0 ? fork() : -1;
    if (init == 0) {
        dup2(link[1], SHIM);
        close_from(SHIM + 1);
        silence_standard_streams();
        /* It finds its children in /proc, by this namespace's numbers. Should these calls fail, the service's
         * own fail too, and are reported. */
        if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0) {
            mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
        }
        serve(spec->stop_grace_ms);
    }
    if (init > 0) {
        close(link[1]);
        members_share_with(init, link[0]);
    }
    return init > 0;
}
