#include "namespace_init.h"

#include "../common/io.h"
#include "../common/process.h"
#include "process_tree.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#define SHIM 3
#define LEADER 2 /* the service's PID, because the shim forks it into the namespace next */

/* Gives the agent time to stop a dead shim's processes. Any that it misses die when this process exits. */
static _Noreturn void outlive_shim(int signals, int64_t grace_ms) {
    int64_t deadline = monotonic_ms() + grace_ms;
    do {
        poll(NULL, 0, CHILD_SCAN_MS);
        tree_reap_orphans(signals);
    } while (kill(-1, 0) == 0 && monotonic_ms() < deadline);
    _exit(0);
}

static _Noreturn void serve(int64_t grace_ms) {
    int signals = capture_signals();
    int stop_signal = 0;
    bool leader_gone = false;
    for (;;) {
        struct pollfd ready[] = {{SHIM, POLLIN, 0}, {signals, POLLIN, 0}};
        poll(ready, 2, stop_signal != 0 ? CHILD_SCAN_MS : -1);
        unsigned char message = 0;
        if (ready[0].revents != 0 && !read_fully(SHIM, &message, 1)) {
            outlive_shim(signals, grace_ms);
        }
        bool asked = ready[0].revents != 0 && message == LEADER_GONE;
        leader_gone |= asked;
        stop_signal = message != 0 ? message & ~GROUP_SIGNALLED : stop_signal;
        if ((message & GROUP_SIGNALLED) != 0) {
            tree_skip_group(LEADER);
        }
        if (!tree_reap_orphans(signals) && leader_gone) {
            _exit(0);
        }
        if (asked) {
            write_fully(SHIM, &message, 1);
        }
        if (stop_signal != 0) {
            tree_signal(stop_signal);
        }
    }
}

bool namespace_init_start(const struct spec *spec) {
    int link[2];
    pid_t init = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) == 0 ? fork() : -1;
    if (init == 0) {
        dup2(link[1], SHIM);
        close_from(SHIM + 1);
        silence_standard_streams();
        /* Mounts a new /proc, to list children by their PIDs in this namespace. If these calls fail, the same
         * calls fail for the service, which reports the error. */
        if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0) {
            mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
        }
        serve(spec->stop_grace_ms);
    }
    if (init > 0) {
        close(link[1]);
        tree_set_init(init, link[0]);
    }
    return init > 0;
}
