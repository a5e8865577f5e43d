/*
 * The keeper: starts the agent, and starts it again whenever it crashes or stops answering. It exits when the
 * agent is stopped, when another agent or keeper takes over, and when the agent's state folder is deleted.
 *
 * It writes "keeper PID" and reads its request. It answers with one line: "said" and the agent's own,
 * "exited", "timeout", "adopted" or an error.
 */
#include "keep.h"
#include "../common/io.h"
#include "../shim/launcher.h"
#include "../shim/process.h"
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
#define READY_ANSWER "said ready"
#define MAX_ANSWER_BYTES 4096
#define STOPPING 'S'

#define PROMPT_RESTARTS 2 /* in a row, before the backoff begins */
#define FIRST_BACKOFF_MS 100
#define MAX_BACKOFF_MS 30000
#define STABLE_MS 10000 /* an agent that lasts this long resets the backoff */
#define MAX_MISSED_PINGS 3
#define LOCK_POLL_MS 20
#define KEEPER_GRACE_MS 1000

struct keeper {
    struct keep_request request;
    int caller; /* keeps the process that the caller started alive, until it is answered */
    int signals;
    int listener;
    int folder_events;
    int own_lock;
    int agent_lock;
    pid_t agent; /* 0 while none runs */
    bool is_child;
    bool is_ready;
    int link; /* the agent's connection, or -1 */
    bool was_linked;
    int missed_pings;
};

static char *folder_of(const char *path) {
    static char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return dirname(copy);
}

/* Anew each time, because it may have been deleted. An agent without a log is better than none. */
static int open_log(const struct keeper *keeper) {
    mkdir(folder_of(keeper->request.log), 0700);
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

/* An agent that is still starting may not hold its lock yet, so whoever ends the keeper could not find it. */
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

static void close_link(struct keeper *keeper) {
    if (keeper->link >= 0) {
        close(keeper->link);
    }
    keeper->link = -1;
    keeper->missed_pings = 0;
}

static void read_link(struct keeper *keeper) {
    char byte;
    if (read(keeper->link, &byte, 1) != 1) {
        close_link(keeper);
    } else if (byte == STOPPING) {
        keeper->is_ready = true;
        quit(keeper);
    }
    keeper->missed_pings = 0;
}

/* The agent connects to be watched, and anyone else to have a new keeper started. */
static void accept_connection(struct keeper *keeper) {
    pid_t peer;
    int connection = launcher_accept(keeper->listener, &peer);
    if (connection >= 0 && keeper->agent != 0 && peer == keeper->agent) {
        close_link(keeper);
        keeper->link = connection;
        keeper->was_linked = true;
    } else if (connection >= 0) {
        launcher_serve(connection);
    }
}

static void forget_agent(struct keeper *keeper) {
    keeper->agent = 0;
    close_link(keeper);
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

/* Handles one round of events, or none by the deadline. Returns whether `other` is readable. */
static bool await_events(struct keeper *keeper, int other, int64_t deadline) {
    enum {
        OTHER,
        LINK,
        LISTENER,
        SIGNALS,
        FOLDER,
        WATCHED
    };
    struct pollfd ready[WATCHED] = {
        [OTHER] = {other, POLLIN, 0},
        [LINK] = {keeper->link, POLLIN, 0},
        [LISTENER] = {keeper->listener, POLLIN, 0},
        [SIGNALS] = {keeper->signals, POLLIN, 0},
        [FOLDER] = {keeper->folder_events, POLLIN, 0},
    };
    poll(ready, WATCHED, ms_until(deadline));
    if (ready[LINK].revents != 0) {
        read_link(keeper);
    }
    if (ready[LISTENER].revents != 0) {
        accept_connection(keeper);
    }
    if (ready[SIGNALS].revents != 0) {
        read_signals(keeper);
    }
    if (ready[FOLDER].revents != 0) {
        for (char events[1024]; read(keeper->folder_events, events, sizeof events) > 0;) {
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

static _Noreturn void become_agent(const struct keeper *keeper, char *const *command, int ready) {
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
    static char answer[MAX_ANSWER_BYTES] = "said ";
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
            answer[length] = '\0';
            return answer;
        }
        if (length < sizeof answer - 1) {
            answer[length++] = byte;
        }
    }
    return "timeout";
}

/* Returns the answer for a caller. Unless the agent is ready, it has been reaped. */
static const char *start_agent(struct keeper *keeper, char *const *command) {
    int ready[2];
    keeper->is_ready = false;
    keeper->is_child = true;
    if (pipe2(ready, O_CLOEXEC) != 0) {
        return "error: cannot make a pipe";
    }
    pid_t child = fork();
    if (child == 0) {
        become_agent(keeper, command, ready[1]);
    }
    close(ready[1]);
    keeper->agent = child < 0 ? 0 : child;
    const char *answer = child < 0 ? "error: cannot fork" : await_first_line(keeper, ready[0]);
    close(ready[0]);
    keeper->is_ready = strcmp(answer, READY_ANSWER) == 0;
    /* One that has said why it cannot start gets a moment to log that. */
    int64_t kill_at = monotonic_ms() + keeper->request.stop_grace_ms;
    while (!keeper->is_ready && keeper->agent != 0) {
        bool overdue = monotonic_ms() >= kill_at;
        if (overdue) {
            kill(keeper->agent, SIGKILL);
        }
        await_events(keeper, -1, overdue ? NEVER : kill_at);
    }
    return answer;
}

/* It counts pings and not time, so a suspended machine or a frozen container does not cost an agent. */
static void ping(struct keeper *keeper) {
    quit_if_home_is_gone(keeper);
    if (keeper->link < 0) {
        return;
    }
    if (keeper->missed_pings++ == MAX_MISSED_PINGS) {
        warn(keeper, "the agent (PID %d) has not answered for %d s, and is killed", keeper->agent,
             MAX_MISSED_PINGS * keeper->request.ping_ms / 1000);
        lock_signal_holder(keeper->agent_lock, keeper->agent, SIGKILL);
    }
    send(keeper->link, "?", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* An adopted agent sends no SIGCHLD. Its link closes, and a moment later its lock is free. */
static void check_adopted(struct keeper *keeper) {
    if (lock_holder(keeper->agent_lock) == keeper->agent) {
        return;
    }
    if (!keeper->was_linked) {
        quit(keeper); /* it could not have said that it was being stopped */
    }
    quit_if_home_is_gone(keeper);
    warn(keeper, "the agent (PID %d) has died", keeper->agent);
    forget_agent(keeper);
}

/* Returns when the agent has crashed. */
static void watch_agent(struct keeper *keeper) {
    int64_t ping_at = monotonic_ms() + keeper->request.ping_ms;
    while (keeper->agent != 0) {
        bool polls = !keeper->is_child && keeper->link < 0;
        await_events(keeper, -1, polls ? monotonic_ms() + LOCK_POLL_MS : ping_at);
        if (polls && keeper->link < 0) {
            check_adopted(keeper);
        }
        if (monotonic_ms() >= ping_at) {
            ping_at = monotonic_ms() + keeper->request.ping_ms;
            ping(keeper);
        }
    }
}

static int backoff_ms(int failures) {
    int pause = failures <= PROMPT_RESTARTS ? 0 : FIRST_BACKOFF_MS;
    for (int i = PROMPT_RESTARTS + 1; i < failures && pause < MAX_BACKOFF_MS; i++) {
        pause *= 2;
    }
    return pause < MAX_BACKOFF_MS ? pause : MAX_BACKOFF_MS;
}

/* In turn with the commands that start and stop agents, so that none of them is overruled. */
static void restart_agent(struct keeper *keeper) {
    quit_if_home_is_gone(keeper);
    int turn = lock_open(keeper->request.turn_lock);
    while (turn >= 0 && !lock_try(turn)) {
        pause_for(keeper, LOCK_POLL_MS);
    }
    await_events(keeper, -1, 0); /* the last turn's holder may have sent SIGTERM */
    quit_if_home_is_gone(keeper);
    if (lock_holder(keeper->agent_lock) != NO_HOLDER ||
        !lock_is_at(keeper->own_lock, keeper->request.own_lock)) {
        quit(keeper);
    }
    start_agent(keeper, keeper->request.later_command);
    if (turn >= 0) {
        close(turn);
    }
}

/* The second fork leaves a process that leads no session, and so can never gain a terminal. */
static void detach(struct keeper *keeper) {
    int answered[2];
    pid_t leader = pipe2(answered, O_CLOEXEC) == 0 ? fork() : -1;
    if (leader > 0) {
        /* A JVM closes a child's streams when that child exits. */
        close(answered[1]);
        waitpid(leader, NULL, 0);
        read_fully(answered[0], &(char){0}, 1);
        _exit(0);
    }
    pid_t daemon = leader < 0 || setsid() < 0 || chdir("/") != 0 ? -1 : fork();
    if (daemon < 0) {
        die("cannot fork");
    }
    if (daemon > 0) {
        _exit(0);
    }
    close(answered[0]);
    keeper->caller = answered[1];
}

/* The keeper ends the old agent itself, because that may end the caller: a session ends with its agent. */
static void take_over(struct keeper *keeper) {
    const struct keep_request *request = &keeper->request;
    if ((keeper->own_lock = lock_open(request->own_lock)) < 0 ||
        (keeper->agent_lock = lock_open(request->agent_lock)) < 0) {
        die("cannot open the locks in %s", folder_of(request->own_lock));
    }
    while (!lock_try(keeper->own_lock)) {
        if (request->adopt != 0 || (errno != EAGAIN && errno != EACCES)) {
            die("cannot lock %s", request->own_lock);
        }
        lock_end_holder(keeper->own_lock, "keeper", KEEPER_GRACE_MS);
    }
    if ((keeper->listener = launcher_listen(request->socket)) < 0) {
        die("cannot listen on %s", request->socket);
    }
    if (request->adopt == 0) {
        lock_end_holder(keeper->agent_lock, "agent", request->stop_grace_ms);
    }
    /* Where the user has no inotify instance left, the next ping notices a deletion. */
    keeper->folder_events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    inotify_add_watch(keeper->folder_events, folder_of(request->agent_lock), IN_DELETE | IN_MOVE_SELF);
}

static void answer_caller(const struct keeper *keeper, const char *answer) {
    dprintf(STDOUT_FILENO, "%s\n", answer);
    silence_standard_streams();
    close(keeper->caller);
}

int keep(void) {
    static struct keeper keeper = {.link = -1};
    detach(&keeper);
    restore_defaults();
    dprintf(STDOUT_FILENO, "keeper %d\n", getpid());
    keep_request_read(STDIN_FILENO, &keeper.request);
    reset_signals();
    keeper.signals = capture_signals();
    take_over(&keeper);
    if (keeper.request.adopt != 0) {
        keeper.agent = keeper.request.adopt;
        keeper.is_ready = true;
        answer_caller(&keeper, "adopted");
    } else {
        const char *answer = start_agent(&keeper, keeper.request.first_command);
        if (!keeper.is_ready && !keeper.request.retry) {
            close(keeper.own_lock); /* before the caller's turn ends, so that nobody takes this for a crash */
            answer_caller(&keeper, answer);
            return 1;
        }
        answer_caller(&keeper, answer);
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
