#include "../common/io.h"
#include "client.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Set by a JVM that has just started or checked the agent, so that a command is not passed back and forth. */
#define HANDED_BACK "REEVE_HANDED_BACK"
#define MAX_JAVA_ARGS 9
#define AGENT_TIMEOUT_MS 5000
#define NEW_AGENT_TIMEOUT_MS 30000 /* it is healthy, but may be busy booting */

/* The JVM would act on these variables, which are meant for the caller's programs. They are renamed here, and
 * Main.java restores them. */
static const char *const JVM_VARIABLES[] = {"LC_ALL", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS",
                                            "_JAVA_OPTIONS"};

static char *build_directory(void) {
    static char path[PATH_MAX];
    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0) {
        die("cannot read /proc/self/exe");
    }
    *strrchr(path, '/') = '\0';
    return path;
}

static _Noreturn void run_in_jvm(const char *build, int count, char **arguments) {
    for (size_t i = 0; i < sizeof JVM_VARIABLES / sizeof *JVM_VARIABLES; i++) {
        const char *value = getenv(JVM_VARIABLES[i]);
        if (value != NULL) {
            setenv(text("REEVE_CALLER_%s", JVM_VARIABLES[i]), value, 1);
            unsetenv(JVM_VARIABLES[i]);
        }
    }
    setenv("LC_ALL", "C.UTF-8", 1); /* decides how the JVM reads arguments and file names */
    char **command = allocate((size_t)count + MAX_JAVA_ARGS + 1, sizeof(char *));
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
    fail("io_error", text("cannot run %s: %s", command[0], strerror(errno)));
}

/* These commands must work while the agent is frozen, so they do not connect to it. */
static bool needs_no_agent(char *const *args) {
    static const char *const STANDALONE[] = {"agent", "server",     "serve",   "token", "config", "site",
                                             "node",  "credential", "context", "audit", "-H"};
    const char *command = args[0];
    if (strcmp(command, "agent") == 0 && args[1] &&
        (strcmp(args[1], "join") == 0 || strcmp(args[1], "leave") == 0)) {
        return false;
    }
    for (size_t i = 0; i < sizeof STANDALONE / sizeof *STANDALONE; i++) {
        if (strcmp(command, STANDALONE[i]) == 0) {
            return true;
        }
    }
    return false;
}

int main(int count, char **arguments) {
    fill_standard_streams();
    const char *build = build_directory();
    if (getpid() == 1) {
        return run_as_init(text("%s/reeve-client", build), arguments);
    }
    failures_prepare(arguments + 1);
    bool handed_back = getenv(HANDED_BACK) != NULL;
    unsetenv(HANDED_BACK);
    int agent = count > 1 && needs_no_agent(arguments + 1) ? -1 : agent_connect();
    int timeout_ms = handed_back ? NEW_AGENT_TIMEOUT_MS : AGENT_TIMEOUT_MS;
    int code =
        agent < 0 ? RUN_IN_JVM : session_run(agent, strrchr(build, '/') + 1, arguments + 1, timeout_ms);
    if (code != RUN_IN_JVM) {
        return code;
    }
    if (handed_back) {
        fail("agent_unreachable", "the agent did not accept the command. See `reeve agent status`");
    }
    run_in_jvm(build, count - 1, arguments + 1);
}
