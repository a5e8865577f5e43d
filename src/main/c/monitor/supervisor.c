#include "supervisor.h"
#include "../channel/streams.h"
#include "../common/io.h"
#include "boot.h"
#include "plan.h"
#include "vmm.h"

#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static enum channel_state serve(int listener) {
    enum {
        LISTENER = VMM_FDS,
        FIRST,
        FD_COUNT
    };
    for (;;) {
        struct pollfd ready[FD_COUNT] = {
            [LISTENER] = {streams_have_room() ? listener : -1, POLLIN, 0},
            [FIRST] = {streams_socket(0), 0, 0},
        };
        vmm_watch(ready);
        enum channel_state state = streams_poll(ready, FD_COUNT);
        vmm_handle_events(ready);
        if (state != CHANNEL_OPEN || ready[FIRST].revents != 0 || streams_socket(0) < 0) {
            return state;
        }
        int caller = ready[LISTENER].revents != 0 ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (caller >= 0) {
            streams_open(caller);
        }
    }
}

/* Returns true if the VMM exited without being killed. */
static bool await_shutdown(void) {
    int64_t deadline = monotonic_ms() + (int64_t)step_number(script_require(&plan, "shutdown_ms", 1), 1);
    sigset_t abort_signal;
    sigemptyset(&abort_signal);
    sigaddset(&abort_signal, SUPERVISOR_ABORT);
    struct pollfd ready[VMM_FDS + 1] = {[VMM_FDS] = {signalfd(-1, &abort_signal, SFD_CLOEXEC), POLLIN, 0}};
    while (!vmm_has_exited() && ready[VMM_FDS].revents == 0 && monotonic_ms() < deadline) {
        vmm_watch(ready);
        poll(ready, VMM_FDS + 1, ms_until(deadline));
        vmm_handle_events(ready);
    }
    return vmm_has_exited();
}

int supervise_vm(int first) {
    int listener = unix_socket(script_require(&plan, "gate", 1)->args[1], true);
    if (listener < 0) {
        plan_fail("cannot listen for the agent");
    }
    int channel = boot(first);
    streams_init(channel, NULL);
    streams_open(first);
    enum channel_state state = serve(listener);
    close(listener);
    close(channel); /* the guest shuts down when its channel closes */
    bool exited = await_shutdown();
    int status = vmm_await_exit(0);
    if (state == CHANNEL_OPEN && status == 0) {
        return 0;
    }
    vmm_print_console_tail();
    if (state == CHANNEL_PROTOCOL_ERROR) {
        plan_report("protocol", 1);
    } else if (!exited) {
        plan_report("hung", 1);
    } else if (status != 0) {
        plan_report(WIFSIGNALED(status) ? "vmm_signal" : "vmm_exit",
                    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : 1;
}
