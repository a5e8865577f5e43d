/* The keeper's event loop: signals, connections, and the deletion of the state directory. */
#include "keeper.h"

#include "../common/io.h"
#include "../common/launcher.h"
#include "locks.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define STOPPING 'S' /* sent by an agent that is stopping cleanly */

/* Kills an agent that is still starting: until it holds its lock, whoever stops the keeper cannot find it. */
void quit(const struct keeper *keeper) {
    if (keeper->agent != 0 && !keeper->is_ready) {
        kill(keeper->agent, SIGKILL);
        waitpid(keeper->agent, NULL, 0);
    }
    _exit(0);
}

void quit_if_home_is_gone(const struct keeper *keeper) {
    if (!lock_is_at(keeper->agent_lock, keeper->request.agent_lock)) {
        quit(keeper);
    }
}

static void disconnect_agent(struct keeper *keeper) {
    if (keeper->agent_socket >= 0) {
        close(keeper->agent_socket);
    }
    keeper->agent_socket = -1;
    keeper->missed_pings = 0;
}

static void read_from_agent(struct keeper *keeper) {
    char byte;
    if (read(keeper->agent_socket, &byte, 1) != 1) {
        disconnect_agent(keeper);
    } else if (byte == STOPPING) {
        keeper->is_ready = true;
        quit(keeper);
    }
    keeper->missed_pings = 0;
}

/* The agent connects to be watched. Any other process connects to have the launcher start a new keeper. */
static void accept_connection(struct keeper *keeper) {
    pid_t peer;
    int connection = launcher_accept(keeper->listener, &peer);
    if (connection >= 0 && keeper->agent != 0 && peer == keeper->agent) {
        disconnect_agent(keeper);
        keeper->agent_socket = connection;
        keeper->was_connected = true;
    } else if (connection >= 0) {
        launcher_serve(connection);
    }
}

void forget_agent(struct keeper *keeper) {
    keeper->agent = 0;
    disconnect_agent(keeper);
}

static void read_signals(struct keeper *keeper) {
    for (struct signalfd_siginfo info; read(keeper->signals, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGTERM) {
            quit(keeper);
        }
    }
    int status;
    if (keeper->agent == 0 || !keeper->is_child || waitpid(keeper->agent, &status, WNOHANG) <= 0) {
        return;
    }
    pid_t ended = keeper->agent;
    forget_agent(keeper);
    int code = exit_code(status);
    if (code == 0 || code == 128 + SIGTERM) {
        quit(keeper);
    }
    quit_if_home_is_gone(keeper);
    if (WIFSIGNALED(status)) {
        log_warning(keeper, "the agent (PID %d) was killed by signal %d", ended, WTERMSIG(status));
    } else {
        log_warning(keeper, "the agent (PID %d) exited with code %d", ended, code);
    }
}

bool await_events(struct keeper *keeper, int other, int64_t deadline) {
    enum {
        OTHER,
        AGENT,
        LISTENER,
        SIGNALS,
        DIRECTORY,
        FD_COUNT
    };
    struct pollfd ready[FD_COUNT] = {
        [OTHER] = {other, POLLIN, 0},
        [AGENT] = {keeper->agent_socket, POLLIN, 0},
        [LISTENER] = {keeper->listener, POLLIN, 0},
        [SIGNALS] = {keeper->signals, POLLIN, 0},
        [DIRECTORY] = {keeper->directory_events, POLLIN, 0},
    };
    poll(ready, FD_COUNT, ms_until(deadline));
    if (ready[AGENT].revents != 0) {
        read_from_agent(keeper);
    }
    if (ready[LISTENER].revents != 0) {
        accept_connection(keeper);
    }
    if (ready[SIGNALS].revents != 0) {
        read_signals(keeper);
    }
    if (ready[DIRECTORY].revents != 0) {
        for (char events[1024]; read(keeper->directory_events, events, sizeof events) > 0;) {
        }
        quit_if_home_is_gone(keeper);
    }
    return ready[OTHER].revents != 0;
}

void pause_for(struct keeper *keeper, int milliseconds) {
    for (int64_t deadline = monotonic_ms() + milliseconds; monotonic_ms() < deadline;) {
        await_events(keeper, -1, deadline);
    }
}
