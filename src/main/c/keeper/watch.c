/* Detects an agent that has died or stopped responding. */
#include "keeper.h"

#include "../common/io.h"
#include "locks.h"

#include <signal.h>
#include <sys/socket.h>

#define MAX_MISSED_PINGS 3

/* Counts missed pings, not time, so that a suspended host or frozen container does not lose its agent. */
static void ping(struct keeper *keeper) {
    quit_if_home_is_gone(keeper);
    if (keeper->agent_socket < 0) {
        return;
    }
    if (keeper->missed_pings++ == MAX_MISSED_PINGS) {
        log_warning(keeper, "the agent (PID %d) has not answered for %d s, and is killed", keeper->agent,
                    MAX_MISSED_PINGS * keeper->request.ping_ms / 1000);
        lock_signal_holder(keeper->agent_lock, keeper->agent, SIGKILL);
    }
    send(keeper->agent_socket, "?", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* An adopted agent is not a child and raises no SIGCHLD. Its connection closes, then its lock is released. */
static void check_adopted(struct keeper *keeper) {
    if (lock_holder(keeper->agent_lock) == keeper->agent) {
        return;
    }
    if (!keeper->was_connected) {
        quit(keeper); /* without a connection, a clean stop looks like a crash */
    }
    quit_if_home_is_gone(keeper);
    log_warning(keeper, "the agent (PID %d) has died", keeper->agent);
    forget_agent(keeper);
}

void watch_agent(struct keeper *keeper) {
    int64_t ping_at = monotonic_ms() + keeper->request.ping_ms;
    while (keeper->agent != 0) {
        bool polls = !keeper->is_child && keeper->agent_socket < 0;
        await_events(keeper, -1, polls ? monotonic_ms() + LOCK_POLL_MS : ping_at);
        if (polls && keeper->agent_socket < 0) {
            check_adopted(keeper);
        }
        if (monotonic_ms() >= ping_at) {
            ping_at = monotonic_ms() + keeper->request.ping_ms;
            ping(keeper);
        }
    }
}
