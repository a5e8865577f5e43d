#include "../common/io.h"
#include "client.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Set by a JVM that has just made sure of the agent, so that the two can't hand a command back and forth. */
#define HANDED_BACK "REEVE_HANDED_BACK"
#define MAX_JAVA_WORDS 9
#define PATIENCE_MS 5000
#define PATIENCE_WITH_NEW_AGENT_MS 30000 /* it has just passed a health check, but may be busy booting */

/*
 * What the JVM would read for itself, though it was meant for the caller's programs. It travels under
 * another name, and Main.java puts it back.
 */
static const char *const SET_ASIDE[] = {"LC_ALL", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"};

static char *build_folder(void) {
    static char path[PATH_MAX];
    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0) {
        die("cannot read /proc/self/exe");
    }
    *strrchr(path, '/') = '\0';
    return path;
}

static _Noreturn void run_in_jvm(const char *build, int count, char **arguments) {
    for (size_t i = 0; i < sizeof SET_ASIDE / sizeof *SET_ASIDE; i++) {
        const char *value = getenv(SET_ASIDE[i]);
        if (value != NULL) {
            setenv(text("REEVE_CALLER_%s", SET_ASIDE[i]), value, 1);
            unsetenv(SET_ASIDE[i]);
        }
    }
    setenv("LC_ALL", "C.UTF-8", 1); /* decides how the JVM reads arguments and file names */
    char **command = calloc((size_t)count + MAX_JAVA_WORDS + 1, sizeof(char *));
    if (command == NULL) {
        die("out of memory");
    }
    char **next = command;
    *next++ = text("%s/java", build);
    *next++ = text("@%s/java.options", build);
    if (count > 0 && strcmp(arguments[0], "serve") == 0) {
        *next++ = text("@%s/server.options", build);
    }
    *next++ = text("-Dreeve.build=%s", build);
    *next++ = text("-Dorg.sqlite.lib.path=%s", build);
    *next++ = text("-XX:AOTCache=%s/reeve.aot", build);
    *next++ = "-cp";
    *next++ = text("%s/reeve.jar", build);
    *next++ = "dev.reeve.Main";
    memcpy(next, arguments, (size_t)count * sizeof(char *));
    execv(command[0], command);
    die("cannot run %s", command[0]);
}

/* These must work when the agent is frozen, so they don't wait for it. */
static bool needs_no_agent(char *const *words) {
    static const char *const OWN[] = {"agent", "server",     "serve",   "token", "config", "site",
                                      "node",  "credential", "context", "audit", "-H"};
    const char *command = words[0];
    if (strcmp(command, "agent") == 0 && words[1] &&
        (strcmp(words[1], "join") == 0 || strcmp(words[1], "leave") == 0)) {
        return false;
    }
    for (size_t i = 0; i < sizeof OWN / sizeof *OWN; i++) {
        if (strcmp(command, OWN[i]) == 0) {
            return true;
        }
    }
    return false;
}

int main(int count, char **arguments) {
    fill_standard_streams();
    const char *build = build_folder();
    if (getpid() == 1) {
        return act_as_init(text("%s/reeve-client", build), arguments);
    }
    bool handed_back = getenv(HANDED_BACK) != NULL;
    unsetenv(HANDED_BACK);
    int agent = count > 1 && needs_no_agent(arguments + 1) ? -1 : agent_connect();
    int patience_ms = handed_back ? PATIENCE_WITH_NEW_AGENT_MS : PATIENCE_MS;
    int code =
        agent < 0 ? RUN_IN_JVM : session_run(agent, strrchr(build, '/') + 1, arguments + 1, patience_ms);
    if (code != RUN_IN_JVM) {
        return code;
    }
    if (handed_back) {
        errno = 0;
        die("the agent did not take the command. See `reeve agent status`");
    }
    run_in_jvm(build, count - 1, arguments + 1);
}
