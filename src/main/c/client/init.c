/*
 * A container's first process. The kernel gives it every orphan, and no signal that it has not asked for, and
 * kills all else when it exits. So it runs the command as a child, and outlasts the services.
 */
#include "../common/io.h"
#include "client.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_LOSSES 5 /* of agents in a row, of which none lasted */
#define LASTING_MS 60000
#define EXIT_PATIENCE_MS 5000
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

/* Reaps until the child ends. Returns its code, as a shell would give it. */
static int attend(pid_t child, bool passes_signals) {
    for (;;) {
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == child) {
                return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
            }
        }
        siginfo_t info;
        int number = sigwaitinfo(&awaited, &info);
        if (passes_signals && number > 0 && number != SIGCHLD) {
            stop_signal = number;
            /* A terminal's Ctrl-C has reached the child too, and a second would make it leave. */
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

static bool is_attachment(char **arguments) {
    for (char **word = arguments + 1; *word != NULL && strcmp(*word, "--") != 0; word++) {
        if (strcmp(*word, "--attach") == 0) {
            return true;
        }
    }
    return false;
}

/* An agent that has stopped its services is itself gone a moment later. */
static bool children_stay(void) {
    for (int64_t deadline = monotonic_ms() + EXIT_PATIENCE_MS; has_children(); usleep(20000)) {
        if (monotonic_ms() > deadline) {
            return true;
        }
    }
    return false;
}

/* After an upgrade, this build's own client would put the older agent back. */
static const char *latest_of(const char *client) {
    char *latest = text("%.*s/../current/reeve-client", (int)(strrchr(client, '/') - client), client);
    return access(latest, X_OK) == 0 ? latest : client;
}

/* The end of an agent must not end the container, and with it the services. */
static int stay_attached(const char *client, char **arguments) {
    setenv(REPEATABLE, "1", 1);
    for (int losses = 0; losses < MAX_LOSSES;) {
        int64_t began = monotonic_ms();
        int code = attend(start(latest_of(client), arguments), true);
        if (code != AGENT_LOST) {
            return code;
        }
        if (stop_signal != 0 || (!agent_left_socket() && !children_stay())) {
            return 0;
        }
        losses = monotonic_ms() - began < LASTING_MS ? losses + 1 : 1;
        fputs("The agent has died or been replaced. Services keep running.\n", stderr);
    }
    fputs("error: no agent lasts, so the services are stopped.\n", stderr);
    return 1;
}

static bool is_foreground_agent(char **arguments) {
    return arguments[1] != NULL && strcmp(arguments[1], "agent") == 0 && arguments[2] != NULL &&
           strcmp(arguments[2], "run") == 0;
}

/* A foreground agent has no keeper, and here nothing else could start it again. */
static int keep_agent(const char *client, char **arguments) {
    for (int losses = 0; losses < MAX_LOSSES;) {
        int64_t began = monotonic_ms();
        int code = attend(start(latest_of(client), arguments), true);
        bool never_started = losses == 0 && code < SIGNALLED && !agent_left_socket();
        if (code == 0 || stop_signal != 0 || never_started) {
            return code;
        }
        losses = monotonic_ms() - began < LASTING_MS ? losses + 1 : 1;
        fputs("The agent has died. Services keep running.\n", stderr);
    }
    fputs("error: no agent lasts, so the services are stopped.\n", stderr);
    return 1;
}

int act_as_init(char *client, char **arguments) {
    static const int SIGNALS[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++) {
        sigaddset(&awaited, SIGNALS[i]);
    }
    sigprocmask(SIG_BLOCK, &awaited, &inherited);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the kernel would discard exit codes */

    int code;
    if (is_attachment(arguments)) {
        code = stay_attached(client, arguments);
    } else if (is_foreground_agent(arguments)) {
        code = keep_agent(client, arguments);
    } else {
        code = attend(start(client, arguments), true);
    }
    if (stop_signal != 0 && code == SIGNALLED + stop_signal) {
        code = 0; /* it was still starting when it was asked to stop */
    }
    if (!has_children()) {
        return code;
    }
    dup2(STDERR_FILENO, STDOUT_FILENO); /* what follows is no result of the command */
    int halted =
        attend(start(latest_of(client), (char *[]){client, "agent", "stop", "--stop-services", NULL}), false);
    return code != 0 ? code : halted;
}
