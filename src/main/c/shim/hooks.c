#include "hooks.h"

#include "../common/io.h"
#include "../common/process.h"
#include "handover.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool succeeds(pid_t child) {
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        return false;
    }
    errno = ECANCELED;
    return status == 0;
}

static _Noreturn void execute(const struct spec *spec, char **args, pid_t subject) {
    for (char **arg = args; *arg != NULL; arg++) {
        if (strcmp(*arg, "{pid}") == 0) {
            *arg = text("%d", subject);
        }
    }
    int error_fd = handover_error_fd(spec);
    dup2(error_fd, STDOUT_FILENO);
    dup2(error_fd, STDERR_FILENO);
    reset_signals();
    execve(args[0], args, spec->environment);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", args[0], strerror(errno));
    _exit(127);
}

bool hooks_exist(const struct spec *spec, const char *stage) {
    for (size_t i = 0; i < spec->hook_count; i++) {
        if (strcmp(spec->hooks[i].stage, stage) == 0) {
            return true;
        }
    }
    return false;
}

bool hooks_run(const struct spec *spec, const char *stage, pid_t subject) {
    for (size_t i = 0; i < spec->hook_count; i++) {
        if (strcmp(spec->hooks[i].stage, stage) != 0 || spec->hooks[i].args[0] == NULL) {
            continue;
        }
        pid_t child = fork();
        if (child == 0) {
            execute(spec, spec->hooks[i].args, subject);
        }
        if (!succeeds(child)) {
            return false;
        }
    }
    return true;
}

/* AppArmor can allow a user namespace and then deny all capabilities in it. The hooks would still map its
 * users, and a later tool would fail with no hint of the cause. The prctl() detects this and changes nothing,
 * because the kernel checks the capability before it rejects the argument. */
static bool unshare_with_capabilities(int kinds) {
    return unshare(kinds) == 0 &&
           (!(kinds & CLONE_NEWUSER) || prctl(PR_CAPBSET_DROP, ULONG_MAX, 0, 0, 0) == 0 || errno != EPERM);
}

bool hooks_unshare(const struct spec *spec, const char *stage, int kinds) {
    if (!hooks_exist(spec, stage)) {
        return unshare(kinds) == 0;
    }
    int start_pipe[2];
    char byte = 0;
    pid_t subject = getpid();
    pid_t helper = pipe2(start_pipe, O_CLOEXEC) == 0 ? fork() : -1;
    if (helper < 0) {
        return false;
    }
    if (helper == 0) {
        close(start_pipe[1]);
        _exit(read_fully(start_pipe[0], &byte, 1) && hooks_run(spec, stage, subject) ? 0 : 1);
    }
    bool unshared = unshare_with_capabilities(kinds) && write_fully(start_pipe[1], &byte, 1) == 1;
    int cause = errno;
    close(start_pipe[0]);
    close(start_pipe[1]);
    bool done = succeeds(helper);
    errno = unshared ? errno : cause;
    return done;
}
