#include "errands.h"

#include "../common/io.h"
#include "handover.h"
#include "process.h"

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

static _Noreturn void execute(const struct spec *spec, char **words, pid_t subject) {
    for (char **word = words; *word != NULL; word++) {
        if (strcmp(*word, "{pid}") == 0) {
            *word = text("%d", subject);
        }
    }
    int complaints = handover_complaints(spec);
    dup2(complaints, STDOUT_FILENO);
    dup2(complaints, STDERR_FILENO);
    reset_signals();
    execve(words[0], words, spec->environment);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", words[0], strerror(errno));
    _exit(127);
}

bool errands_exist(const struct spec *spec, const char *place) {
    for (size_t i = 0; i < spec->errand_count; i++) {
        if (strcmp(spec->errands[i].place, place) == 0) {
            return true;
        }
    }
    return false;
}

bool errands_run(const struct spec *spec, const char *place, pid_t subject) {
    for (size_t i = 0; i < spec->errand_count; i++) {
        if (strcmp(spec->errands[i].place, place) != 0 || spec->errands[i].words[0] == NULL) {
            continue;
        }
        pid_t child = fork();
        if (child == 0) {
            execute(spec, spec->errands[i].words, subject);
        }
        if (!succeeds(child)) {
            return false;
        }
    }
    return true;
}

/* AppArmor can let a user namespace be made and then deny all capabilities in it. Errands would still map
 * its users, and some tool would fail later with no hint of why. This call changes nothing: the kernel checks
 * for a capability before it rejects the argument. */
static bool unshare_with_capabilities(int kinds) {
    return unshare(kinds) == 0 &&
           (!(kinds & CLONE_NEWUSER) || prctl(PR_CAPBSET_DROP, ULONG_MAX, 0, 0, 0) == 0 || errno != EPERM);
}

bool errands_unshare(const struct spec *spec, const char *place, int kinds) {
    if (!errands_exist(spec, place)) {
        return unshare(kinds) == 0;
    }
    int cue[2];
    char mark = 0;
    pid_t subject = getpid();
    pid_t stayer = pipe2(cue, O_CLOEXEC) == 0 ? fork() : -1;
    if (stayer < 0) {
        return false;
    }
    if (stayer == 0) {
        close(cue[1]);
        _exit(read_fully(cue[0], &mark, 1) && errands_run(spec, place, subject) ? 0 : 1);
    }
    bool left = unshare_with_capabilities(kinds) && write_fully(cue[1], &mark, 1) == 1;
    int cause = errno;
    close(cue[0]);
    close(cue[1]);
    bool done = succeeds(stayer);
    errno = left ? errno : cause;
    return done;
}
