/* The keeper's start-up and restart loop. */
#include "keeper.h"

#include "../common/io.h"
#include "../common/launcher.h"
#include "../common/process.h"
#include "defaults.h"
#include "locks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

#define IMMEDIATE_RESTARTS 2 /* consecutive restarts before the backoff begins */
#define FIRST_BACKOFF_MS 100
#define MAX_BACKOFF_MS 30000
#define STABLE_MS 10000 /* an agent that runs this long resets the backoff */
#define KEEPER_GRACE_MS 1000

static int backoff_ms(int failures) {
    int pause = failures <= IMMEDIATE_RESTARTS ? 0 : FIRST_BACKOFF_MS;
    for (int i = IMMEDIATE_RESTARTS + 1; i < failures && pause < MAX_BACKOFF_MS; i++) {
        pause *= 2;
    }
    return pause < MAX_BACKOFF_MS ? pause : MAX_BACKOFF_MS;
}

/* After the second fork the process is not a session leader, so it can never acquire a terminal. */
static void detach(struct keeper *keeper) {
    int replied[2];
    pid_t leader = pipe2(replied, O_CLOEXEC) == 0 ? fork() : -1;
    if (leader > 0) {
        /* Stays until the reply is written, because a JVM closes a child's streams when the child exits. */
        close(replied[1]);
        waitpid(leader, NULL, 0);
        read_fully(replied[0], &(char){0}, 1);
        _exit(0);
    }
    pid_t daemon = leader < 0 || setsid() < 0 || chdir("/") != 0 ? -1 : fork();
    if (daemon < 0) {
        die("cannot fork");
    }
    if (daemon > 0) {
        _exit(0);
    }
    close(replied[0]);
    keeper->caller = replied[1];
}

/* The keeper stops the old agent, because the caller may run in a session that ends with that agent. */
static void take_over(struct keeper *keeper) {
    const struct keeper_request *request = &keeper->request;
    if ((keeper->keeper_lock = lock_open(request->keeper_lock)) < 0 ||
        (keeper->agent_lock = lock_open(request->agent_lock)) < 0) {
        die("cannot open the locks in %s", parent_directory(request->keeper_lock));
    }
    while (!lock_try(keeper->keeper_lock)) {
        if (request->adopt != 0 || (errno != EAGAIN && errno != EACCES)) {
            die("cannot lock %s", request->keeper_lock);
        }
        lock_stop_holder(keeper->keeper_lock, "keeper", KEEPER_GRACE_MS);
    }
    if ((keeper->listener = launcher_listen(request->socket)) < 0) {
        die("cannot listen on %s", request->socket);
    }
    if (request->adopt == 0) {
        lock_stop_holder(keeper->agent_lock, "agent", request->stop_grace_ms);
    }
    /* If the user has no inotify instances left, the next ping notices the deletion instead. */
    keeper->directory_events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    inotify_add_watch(keeper->directory_events, parent_directory(request->agent_lock),
                      IN_DELETE | IN_MOVE_SELF);
}

static void reply_to_caller(const struct keeper *keeper, const char *reply) {
    dprintf(STDOUT_FILENO, "%s\n", reply);
    silence_standard_streams();
    close(keeper->caller);
}

int keeper_run(void) {
    static struct keeper keeper = {.agent_socket = -1};
    detach(&keeper);
    restore_defaults();
    dprintf(STDOUT_FILENO, "keeper %d\n", getpid());
    keeper_request_read(STDIN_FILENO, &keeper.request);
    reset_signals();
    keeper.signals = capture_signals();
    take_over(&keeper);
    if (keeper.request.adopt != 0) {
        keeper.agent = keeper.request.adopt;
        keeper.is_ready = true;
        reply_to_caller(&keeper, "adopted");
    } else {
        const char *reply = start_agent(&keeper, keeper.request.first_command);
        if (!keeper.is_ready && !keeper.request.retry) {
            /* Unlocks before the caller does, so that this is not mistaken for a crash. */
            close(keeper.keeper_lock);
            reply_to_caller(&keeper, reply);
            return 1;
        }
        reply_to_caller(&keeper, reply);
    }
    for (int failures = 0;;) {
        int64_t began = monotonic_ms();
        watch_agent(&keeper);
        failures = monotonic_ms() - began >= STABLE_MS ? 1 : failures + 1;
        int pause = backoff_ms(failures);
        if (pause > 0) {
            log_warning(&keeper, "%d agents in a row exited early; the next starts in %d ms", failures,
                        pause);
        }
        pause_for(&keeper, pause);
        restart_agent(&keeper);
    }
}
