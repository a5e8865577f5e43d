/*
 * The client as PID 1 of a container. PID 1 inherits every orphan and receives only the signals that it
 * handles or blocks. When it exits, the kernel kills all other processes. So it runs the command as a child,
 * and exits only after the services have stopped.
 */
#include "../common/io.h"
#include "client.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_CRASHES 5 /* consecutive agents that died within STABLE_MS */
#define STABLE_MS 60000
#define EXIT_TIMEOUT_MS 5000
#define SIGNALLED 128

static sigset_t awaited;
static sigset_t inherited;
static int stop_signal;

static pid_t start(const char *client, char **arguments) {
    pid_t child = fork();
    if (child < 0) {
        die("cannot fork");
    }
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &inherited, NULL);
        execv(client, arguments);
        die("cannot run %s", client);
    }
    return child;
}

/* Reaps children until `child` exits. Returns its exit code. */
static int await_child(pid_t child, bool forward_signals) {
    for (;;) {
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == child) {
                return exit_code(status);
            }
        }
        siginfo_t info;
        int number = sigwaitinfo(&awaited, &info);
        if (forward_signals && number > 0 && number != SIGCHLD) {
            stop_signal = number;
            /* Ctrl-C has already reached the child, and a second SIGINT would make it detach. */
            if (number != SIGINT || info.si_code != SI_KERNEL) {
                kill(child, number);
            }
        }
    }
}

static bool has_children(void) {
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0) {
    }
    return ended == 0;
}

static bool has_attach_flag(char **arguments) {
    for (char **arg = arguments + 1; *arg != NULL && strcmp(*arg, "--") != 0; arg++) {
        if (strcmp(*arg, "--attach") == 0) {
            return true;
        }
    }
    return false;
}

/* Waits briefly, because an agent that has stopped its services takes a moment to exit. */
static bool children_remain(void) {
    for (int64_t deadline = monotonic_ms() + EXIT_TIMEOUT_MS; has_children(); usleep(20000)) {
        if (monotonic_ms() > deadline) {
            return true;
        }
    }
    return false;
}

/* Prefers the current build's client. After an upgrade, this build's client would restore the older agent. */
static const char *current_client(const char *client) {
    char *latest = text("%.*s/../current/reeve-client", (int)(strrchr(client, '/') - client), client);
    return access(latest, X_OK) == 0 ? latest : client;
}

/* Reruns the command when the agent dies, because exiting would end the container and its services. */
static int run_attached(const char *client, char **arguments) {
    setenv(REPEATABLE, "1", 1);
    for (int crashes = 0; crashes < MAX_CRASHES;) {
        int64_t began = monotonic_ms();
        int code = await_child(start(current_client(client), arguments), true);
        if (code != AGENT_LOST) {
            return code;
        }
        if (stop_signal != 0 || (!agent_socket_exists() && !children_remain())) {
            return 0;
        }
        crashes = monotonic_ms() - began < STABLE_MS ? crashes + 1 : 1;
        fputs("The agent has died or been replaced. Services keep running.\n", stderr);
    }
    fputs("error: the agent keeps dying. Stopping the services.\n", stderr);
    return 1;
}

static bool is_foreground_agent(char **arguments) {
    return arguments[1] != NULL && strcmp(arguments[1], "agent") == 0 && arguments[2] != NULL &&
           strcmp(arguments[2], "run") == 0;
}

/* A foreground agent has no keeper, and nothing else in the container could restart it. */
static int run_foreground_agent(const char *client, char **arguments) {
    for (int crashes = 0; crashes < MAX_CRASHES;) {
        int64_t began = monotonic_ms();
        int code = await_child(start(current_client(client), arguments), true);
        bool never_started = crashes == 0 && code < SIGNALLED && !agent_socket_exists();
        if (code == 0 || stop_signal != 0 || never_started) {
            return code;
        }
        crashes = monotonic_ms() - began < STABLE_MS ? crashes + 1 : 1;
        fputs("The agent has died. Services keep running.\n", stderr);
    }
    fputs("error: the agent keeps dying. Stopping the services.\n", stderr);
    return 1;
}

int run_as_init(char *client, char **arguments) {
    static const int SIGNALS[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++) {
        sigaddset(&awaited, SIGNALS[i]);
    }
    sigprocmask(SIG_BLOCK, &awaited, &inherited);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the kernel discards exit codes */

    int code;
    if (has_attach_flag(arguments)) {
        code = run_attached(client, arguments);
    } else if (is_foreground_agent(arguments)) {
        code = run_foreground_agent(client, arguments);
    } else {
        code = await_child(start(client, arguments), true);
    }
    if (stop_signal != 0 && code == SIGNALLED + stop_signal) {
        code = 0; /* it was stopped while still starting */
    }
    if (!has_children()) {
        return code;
    }
    dup2(STDERR_FILENO, STDOUT_FILENO); /* keeps the command's stdout clean */
    int stop_code = await_child(
        start(current_client(client), (char *[]){client, "agent", "stop", "--stop-services", NULL}), false);
    return code != 0 ? code : stop_code;
}
