/* With --json, the client prints its own failures as JSON, like the JVM. See docs/reference/errors.md. */
#include "../common/io.h"
#include "client.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char INTERRUPTED[] = "\n{\"code\":\"interrupted\",\"message\":\"Interrupted.\"}\n";

static bool json;
volatile sig_atomic_t output_mid_line;

/* The arguments of exec and run belong to the user's program. Before the command, options have values. */
static bool asks_for_json(char **args) {
    while (args[0] != NULL && args[0][0] == '-') {
        bool value_follows = args[1] != NULL && strcmp(args[0], "--debug") != 0 &&
                             (args[0][1] == '-' ? strchr(args[0], '=') == NULL : strlen(args[0]) == 2);
        args += value_follows ? 2 : 1;
    }
    if (args[0] == NULL || strcmp(args[0], "exec") == 0 || strcmp(args[0], "run") == 0) {
        return false;
    }
    for (; args[0] != NULL && strcmp(args[0], "--") != 0; args++) {
        if (strcmp(args[0], "--json") == 0) {
            return true;
        }
    }
    return false;
}

/* The process still dies of the signal, so that a shell loop around it ends. It never waits for a reader. */
static void report_interrupt(int number) {
    struct pollfd output = {STDOUT_FILENO, POLLOUT, 0};
    if (poll(&output, 1, 0) == 1 && output.revents == POLLOUT) {
        const char *line = output_mid_line ? INTERRUPTED : INTERRUPTED + 1;
        write_fully(STDOUT_FILENO, line, strlen(line));
    }
    signal(number, SIG_DFL);
    raise(number);
}

void failures_prepare(char **arguments) {
    json = asks_for_json(arguments);
    if (json && signal(SIGINT, report_interrupt) == SIG_IGN) {
        signal(SIGINT, SIG_IGN);
    }
}

void fail(const char *code, const char *message) {
    if (json) {
        printf("%s{\"code\":\"%s\",\"message\":\"", output_mid_line ? "\n" : "", code);
        for (const char *next = message; *next != '\0'; next++) {
            unsigned char byte = (unsigned char)*next;
            printf(byte < ' ' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
        }
        puts("\"}");
        fflush(stdout);
    }
    errno = 0;
    die("%s", message);
}
