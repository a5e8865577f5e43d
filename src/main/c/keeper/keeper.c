/*
 * The keeper starts the agent, and restarts it whenever it crashes or stops responding. It exits when the
 * agent is stopped, when another agent or keeper takes over, or when the agent's state directory is deleted.
 *
 * It prints "keeper PID", reads its request, and replies with one line: "said " followed by the agent's first
 * line, "exited", "timeout", "adopted" or an error.
 */
#include "keeper.h"
#include "../common/io.h"
#include "../common/launcher.h"
#include "../common/process.h"
#include "defaults.h"
#include "locks.h"
#include "request.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define READY_FD 3
#define READY_REPLY "said ready"
#define MAX_REPLY_BYTES 4096
#define STOPPING 'S'

#define IMMEDIATE_RESTARTS 2 /* consecutive restarts before the backoff begins */
#define FIRST_BACKOFF_MS 100
#define MAX_BACKOFF_MS 30000
#define STABLE_MS 10000 /* an agent that runs this long resets the backoff */
#define MAX_MISSED_PINGS 3
#define LOCK_POLL_MS 20
#define KEEPER_GRACE_MS 1000

struct keeper {
    struct keeper_request request;
    int caller; /* the process that the caller started exits when this pipe closes */
    int signals;
    int listener;
    int directory_events;
    int keeper_lock;
    int agent_lock;
    pid_t agent; /* 0 while none is running */
    bool is_child;
    bool is_ready;
    int agent_socket; /* the agent's connection, or -1 */
    bool was_connected;
    int missed_pings;
};

static char *parent_directory(const char *path) {
    static char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return dirname(copy);
}

/*
 * Reopens the log each time, because it may have been deleted. Falls back to /dev/null so that the agent can
 * still start.
 */
static int open_log(const struct keeper *keeper) {
    mkdir(parent_directory(keeper->request.log), 0700);
    int log = open(keeper->request.log, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0600);
    return log >= 0 ? log : open("/dev/null", O_WRONLY | O_CLOEXEC);
}

__attribute__((format(printf, 2, 3))) static void warn(const struct keeper *keeper, const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char stamp[32];
    struct tm fields;
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &fields));
    int log = open_log(keeper);
    dprintf(log, "%s WARN keeper - %s\n", stamp, message);
    close(log);
}

/*
 * Kills an agent that is still starting. It may not hold its lock yet, so whoever stops the keeper could not
 * find it.
 */
static _Noreturn void quit(const struct keeper *keeper) {
    if (keeper->agent != 0 && !keeper->is_ready) {
        kill(keeper->agent, SIGKILL);
        waitpid(keeper->agent, NULL, 0);
    }
    _exit(0);
}

static void quit_if_home_is_gone(const struct keeper *keeper) {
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

/*
 * The agent connects to be watched. Any other process connects to use the launcher, which starts a new
 * keeper.
 */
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

static void forget_agent(struct keeper *keeper) {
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
        warn(keeper, "the agent (PID %d) was killed by signal %d", ended, WTERMSIG(status));
    } else {
        warn(keeper, "the agent (PID %d) exited with code %d", ended, code);
    }
}

/* Handles one round of events, waiting until the deadline at most. Returns true if `other` is readable. */
static bool await_events(struct keeper *keeper, int other, int64_t deadline) {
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

static void pause_for(struct keeper *keeper, int milliseconds) {
    for (int64_t deadline = monotonic_ms() + milliseconds; monotonic_ms() < deadline;) {
        await_events(keeper, -1, deadline);
    }
}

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

/* Returns the reply for the caller. If the agent did not become ready, it has been reaped. */
static const char *start_agent(struct keeper *keeper, char *const *command) {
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

/*
 * Counts missed pings instead of elapsed time, so that suspending the host or freezing the container does not
 * get the agent killed.
 */
static void ping(struct keeper *keeper) {
    quit_if_home_is_gone(keeper);
    if (keeper->agent_socket < 0) {
        return;
    }
    if (keeper->missed_pings++ == MAX_MISSED_PINGS) {
        warn(keeper, "the agent (PID %d) has not answered for %d s, and is killed", keeper->agent,
             MAX_MISSED_PINGS * keeper->request.ping_ms / 1000);
        lock_signal_holder(keeper->agent_lock, keeper->agent, SIGKILL);
    }
    send(keeper->agent_socket, "?", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/*
 * An adopted agent is not a child, so there is no SIGCHLD. Its connection closes, and then its lock is
 * released.
 */
static void check_adopted(struct keeper *keeper) {
    if (lock_holder(keeper->agent_lock) == keeper->agent) {
        return;
    }
    if (!keeper->was_connected) {
        quit(keeper); /* without a connection, a clean stop looks like a crash */
    }
    quit_if_home_is_gone(keeper);
    warn(keeper, "the agent (PID %d) has died", keeper->agent);
    forget_agent(keeper);
}

/* Returns when the agent has crashed. */
static void watch_agent(struct keeper *keeper) {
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

static int backoff_ms(int failures) {
    int pause = failures <= IMMEDIATE_RESTARTS ? 0 : FIRST_BACKOFF_MS;
    for (int i = IMMEDIATE_RESTARTS + 1; i < failures && pause < MAX_BACKOFF_MS; i++) {
        pause *= 2;
    }
    return pause < MAX_BACKOFF_MS ? pause : MAX_BACKOFF_MS;
}

/*
 * Takes the same lock as the commands that start and stop agents, so that a restart never undoes one of them.
 */
static void restart_agent(struct keeper *keeper) {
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

/*
 * The keeper, not the caller, stops the old agent: the caller may run in a session that ends with that agent.
 */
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
            close(
                keeper.keeper_lock); /* before the caller unlocks, so that this does not look like a crash */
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
            warn(&keeper, "%d agents in a row did not last; the next starts in %d ms", failures, pause);
        }
        pause_for(&keeper, pause);
        restart_agent(&keeper);
    }
}
