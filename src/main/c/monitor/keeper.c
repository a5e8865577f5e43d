#include "keeper.h"
#include "../channel/streams.h"
#include "../common/io.h"
#include "boot.h"
#include "plan.h"
#include "vmm.h"

#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static enum channel_state serve(int gate) {
    enum {
        GATE = VMM_WATCHES,
        FIRST,
        WATCHED
    };
    for (;;) {
        struct pollfd ready[WATCHED] = {
            [GATE] = {streams_have_room() ? gate : -1, POLLIN, 0},
            [FIRST] = {streams_socket(0), 0, 0},
        };
        vmm_watch(ready);
        enum channel_state state = streams_turn(ready, WATCHED);
        vmm_attend(ready);
        if (state != CHANNEL_OPEN || ready[FIRST].revents != 0 || streams_socket(0) < 0) {
            return state;
        }
        int caller = ready[GATE].revents != 0 ? accept4(gate, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (caller >= 0) {
            streams_open(caller);
        }
    }
}

/* Returns whether the VMM ended by itself. */
static bool await_shutdown(void) {
    int64_t deadline = monotonic_ms() + (int64_t)step_number(script_need(&plan, "shutdown_ms", 1), 1);
    sigset_t urging;
    sigemptyset(&urging);
    sigaddset(&urging, KEEPER_GIVE_UP);
    struct pollfd ready[VMM_WATCHES + 1] = {[VMM_WATCHES] = {signalfd(-1, &urging, SFD_CLOEXEC), POLLIN, 0}};
    while (!vmm_has_ended() && ready[VMM_WATCHES].revents == 0 && monotonic_ms() < deadline) {
        vmm_watch(ready);
        poll(ready, VMM_WATCHES + 1, ms_until(deadline));
        vmm_attend(ready);
    }
    return vmm_has_ended();
}

int keep(int first) {
    int gate = unix_socket(script_need(&plan, "gate", 1)->words[1], true);
    if (gate < 0) {
        plan_fail("cannot listen for the agent");
    }
    int channel = boot(first);
    streams_begin(channel, NULL);
    streams_open(first);
    enum channel_state state = serve(gate);
    close(gate);
    close(channel); /* which tells the guest to end */
    bool orderly = await_shutdown();
    int status = vmm_await_end(0);
    if (state == CHANNEL_OPEN && status == 0) {
        return 0;
    }
    vmm_show_last_words();
    if (state == CHANNEL_ABUSED) {
        plan_report("protocol", 1);
    } else if (!orderly) {
        plan_report("hung", 1);
    } else if (status != 0) {
        plan_report(WIFSIGNALED(status) ? "vmm_signal" : "vmm_exit",
                    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : 1;
}
