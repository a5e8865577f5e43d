/* Starts the agent, and waits until it is ready. */
#include "keeper.h"

#include "../common/io.h"
#include "../common/process.h"
#include "locks.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define READY_FD 3
#define READY_REPLY "said ready"
#define MAX_REPLY_BYTES 4096

static _Noreturn void exec_agent(const struct keeper *keeper, char *const *command, int ready) {
    int log = open_log(keeper);
    silence_standard_streams();
    if (dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0 || dup2(ready, READY_FD) < 0 ||
        fcntl(READY_FD, F_SETFD, 0) != 0) {
        die("cannot set up the agent's streams");
    }
    close_from(READY_FD + 1);
    reset_signals();
    execve(command[0], command, keeper->request.environment);
    die("cannot run %s", command[0]);
}

static const char *await_first_line(struct keeper *keeper, int ready) {
    static char reply[MAX_REPLY_BYTES] = "said ";
    size_t length = strlen("said ");
    int64_t deadline = monotonic_ms() + keeper->request.start_timeout_ms;
    while (monotonic_ms() < deadline) {
        char byte;
        if (!await_events(keeper, ready, deadline)) {
            continue;
        }
        if (read(ready, &byte, 1) != 1) {
            return "exited";
        }
        if (byte == '\n') {
            reply[length] = '\0';
            return reply;
        }
        if (length < sizeof reply - 1) {
            reply[length++] = byte;
        }
    }
    return "timeout";
}

const char *start_agent(struct keeper *keeper, char *const *command) {
    int ready[2];
    keeper->is_ready = false;
    keeper->is_child = true;
    if (pipe2(ready, O_CLOEXEC) != 0) {
        return "error: cannot make a pipe";
    }
    pid_t child = fork();
    if (child == 0) {
        exec_agent(keeper, command, ready[1]);
    }
    close(ready[1]);
    keeper->agent = child < 0 ? 0 : child;
    const char *reply = child < 0 ? "error: cannot fork" : await_first_line(keeper, ready[0]);
    close(ready[0]);
    keeper->is_ready = strcmp(reply, READY_REPLY) == 0;
    /* Gives an agent that failed to start time to log the reason. */
    int64_t kill_at = monotonic_ms() + keeper->request.stop_grace_ms;
    while (!keeper->is_ready && keeper->agent != 0) {
        bool timed_out = monotonic_ms() >= kill_at;
        if (timed_out) {
            kill(keeper->agent, SIGKILL);
        }
        await_events(keeper, -1, timed_out ? NEVER : kill_at);
    }
    return reply;
}

/* Takes the lock of the commands that start and stop agents, so that a restart never undoes one of them. */
void restart_agent(struct keeper *keeper) {
    quit_if_home_is_gone(keeper);
    int lock = lock_open(keeper->request.start_stop_lock);
    while (lock >= 0 && !lock_try(lock)) {
        pause_for(keeper, LOCK_POLL_MS);
    }
    await_events(keeper, -1, 0); /* the lock's last holder may have sent SIGTERM */
    quit_if_home_is_gone(keeper);
    if (lock_holder(keeper->agent_lock) != NO_HOLDER ||
        !lock_is_at(keeper->keeper_lock, keeper->request.keeper_lock)) {
        quit(keeper);
    }
    start_agent(keeper, keeper->request.restart_command);
    if (lock >= 0) {
        close(lock);
    }
}
