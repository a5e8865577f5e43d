#include "child.h"

#include "../common/io.h"
#include "../common/process.h"
#include "handover.h"
#include "privileges.h"
#include "reaper.h"
#include "resolver.h"
#include "sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#define SERVICE_UMASK 022
#define ANY_USER 0666
#define INTO_CGROUP 0x200000000ULL /* CLONE_INTO_CGROUP */

/* The kernel's struct clone_args, which older headers lack. */
struct clone3_args {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
    uint64_t set_tid, set_tid_size, cgroup;
};

static bool fail(struct failure *failure, const char *step) {
    *failure = (struct failure){.error = errno};
    snprintf(failure->step, sizeof failure->step, "%s", step);
    return false;
}

static bool has_own_terminal(const struct spec *spec) {
    return spec->tty && spec->handover == NULL;
}

static bool open_terminal(const struct spec *spec, struct child *child, int streams[3]) {
    const int flags = O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC;
    int master = sandbox_open_terminal(spec, flags);
    if ((master < 0 && (master = posix_openpt(flags)) < 0) || unlockpt(master) != 0) {
        return false;
    }
    int terminal = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    struct termios mode;
    if (terminal < 0 || tcgetattr(terminal, &mode) != 0) {
        return false;
    }
    if (!spec->attached) {
        mode.c_oflag &= ~(tcflag_t)OPOST; /* logs hold the bytes as written: no CR before each LF */
    }
    if (spec->monitor_dir != NULL) {
        cfmakeraw(&mode); /* the guest's terminal edits and echoes; input may precede the monitor's start */
    }
    mode.c_iflag |= IUTF8;
    const struct winsize size = {.ws_row = spec->rows, .ws_col = spec->columns};
    child->input = spec->attached ? master : -1;
    child->output[0] = master;
    child->output[1] = -1;
    streams[0] = streams[1] = streams[2] = terminal;
    return tcsetattr(terminal, TCSANOW, &mode) == 0 && ioctl(terminal, TIOCSWINSZ, &size) == 0;
}

/* Makes the pipe world-accessible, so that a process can open /dev/stdout after changing its user. This is
 * safe because a pipe has no other path. */
static bool make_pipe(int ends[2]) {
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    fchmod(ends[0], ANY_USER);
    return true;
}

static bool open_pipes(const struct spec *spec, struct child *child, int streams[3]) {
    for (int i = 0; i < 2; i++) {
        int ends[2];
        if (!make_pipe(ends) || fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0) {
            return false;
        }
        child->output[i] = ends[0];
        streams[i + 1] = ends[1];
    }
    int ends[2] = {-1, -1};
    /* A container runtime chowns the streams, so it must never get the host's /dev/null. */
    if (!spec->attached && spec->handover == NULL && !spec->open_input) {
        ends[0] = open("/dev/null", O_RDONLY | O_CLOEXEC);
    } else if (make_pipe(ends)) {
        fcntl(ends[1], F_SETFL, O_NONBLOCK);
        if (!spec->attached && !spec->open_input) {
            close(ends[1]);
        }
    }
    streams[0] = ends[0];
    child->input = spec->attached ? ends[1] : -1;
    return streams[0] >= 0;
}

/* Cloning into a cgroup (v2, Linux 5.7) avoids the RCU grace period that moving into one waits for. */
static pid_t fork_into(const char *cgroup, bool *placed) {
    int directory = cgroup == NULL ? -1 : open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    pid_t pid = -1;
    if (directory >= 0) {
        struct clone3_args request = {
            .flags = INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (uint64_t)directory};
        pid = (pid_t)syscall(SYS_clone3, &request, sizeof request);
        close(directory);
    }
    *placed = pid >= 0;
    return pid >= 0 ? pid : fork();
}

static bool join_cgroup(const char *cgroup) {
    int procs = open(text("%s/cgroup.procs", cgroup), O_WRONLY | O_CLOEXEC);
    return procs >= 0 && write(procs, "0", 1) == 1;
}

/* An init such as systemd moves into a child cgroup, after which the kernel admits no process to the parent.
 * A command that joins such a run uses the main process's cgroup instead. */
static bool join_cgroup_of_main(const struct spec *spec, const char *cgroup) {
    if (errno != EBUSY) {
        return false;
    }
    FILE *file = fopen(text("/proc/%d/cgroup", spec->join != 0 ? spec->join : spec->enter), "re");
    char line[PATH_MAX];
    const char *inner = "";
    while (file != NULL && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, "0::", 3) == 0) {
            inner = text("/sys/fs/cgroup%.*s", (int)strcspn(line + 3, "\n"), line + 3);
        }
    }
    if (file != NULL) {
        fclose(file);
    }
    errno = EBUSY;
    size_t length = strlen(cgroup);
    return strncmp(inner, cgroup, length) == 0 && inner[length] == '/' && join_cgroup(inner);
}

/* Opening /dev/stdout checks the stream's owner. A guest's terminal keeps the group "tty". */
static bool chown_streams(const struct spec *spec) {
    for (int fd = spec->attached ? STDIN_FILENO : STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fchown(fd, spec->uid, spec->in_guest ? (gid_t)-1 : spec->gid) != 0) {
            return false;
        }
    }
    return true;
}

/* Returns only on failure, with the name of the failed step. */
static const char *execute(const struct spec *spec, const int streams[3], int launch, bool placed) {
    for (const char **cgroup = spec->cgroups + (placed ? 1 : 0); *cgroup != NULL; cgroup++) {
        if (!join_cgroup(*cgroup) && !join_cgroup_of_main(spec, *cgroup)) {
            return "cgroup";
        }
    }
    if (setsid() < 0 || (has_own_terminal(spec) && ioctl(streams[0], TIOCSCTTY, 0) != 0)) {
        return "session";
    }
    for (int fd = 0; fd < 3; fd++) {
        if (dup2(streams[fd], fd) < 0) {
            return "streams";
        }
    }
    if (spec->switch_user && !chown_streams(spec)) {
        return "user";
    }
    if (spec->oom_score != NULL && !write_file("/proc/self/oom_score_adj", spec->oom_score)) {
        return "oom_score_adj";
    }
    umask(SERVICE_UMASK);
    const char *failed = sandbox_enter_inner(spec);
    if (failed != NULL) {
        return failed;
    }
    if (!resolver_listen()) {
        return "resolver";
    }
    for (size_t i = 0; i < spec->limit_count; i++) {
        if (setrlimit(spec->limits[i].resource, &spec->limits[i].value) != 0) {
            return "ulimits";
        }
    }
    if ((failed = privileges_drop(spec)) != NULL) {
        return failed;
    }
    if (chdir(spec->working_dir) != 0) {
        return "working_dir";
    }
    if (spec->arguments[0] == NULL) {
        _exit(0);
    }
    if (spec->under_reaper && !reaper_start()) {
        return "init";
    }
    if (spec->monitor_dir == NULL) {
        reset_signals(); /* a monitor keeps them blocked, so that an early stop stays pending */
    } else if (dup2(launch, REPORT_FD) < 0 || fcntl(REPORT_FD, F_SETFD, 0) != 0) {
        return "streams";
    }
    environ = spec->environment; /* execvp searches the service's PATH */
    execvp(spec->arguments[0], spec->arguments);
    return "exec";
}

bool child_start(const struct spec *spec, struct child *child, struct failure *failure) {
    int streams[3];
    int launch[2];
    const char *failed = sandbox_enter_outer(spec);
    if (failed != NULL) {
        return fail(failure, failed);
    }
    bool opened =
        has_own_terminal(spec) ? open_terminal(spec, child, streams) : open_pipes(spec, child, streams);
    if (!opened || pipe2(launch, O_CLOEXEC) != 0 || (spec->handover != NULL && !handover_prepare(spec))) {
        return fail(failure, "streams");
    }
    if (!resolver_prepare(spec)) {
        return fail(failure, "resolver");
    }
    bool placed;
    child->pid = fork_into(spec->cgroups[0], &placed);
    if (child->pid < 0) {
        return fail(failure, "fork");
    }
    if (child->pid == 0) {
        fail(failure, execute(spec, streams, launch[1], placed));
        write_fully(launch[1], failure, sizeof *failure);
        _exit(127);
    }
    close(launch[1]);
    child->launch = launch[0];
    child->report = spec->monitor_dir == NULL ? -1 : fcntl(launch[0], F_DUPFD_CLOEXEC, 0);
    if (!has_own_terminal(spec)) {
        close(streams[0]);
    }
    if (spec->handover != NULL && !handover_await(spec, child)) {
        fail(failure, "container");
        child_launched(child, failure); /* has the real error if the runtime was never executed */
        return false;
    }
    /* The child's ends of the output stay open, so reads never see EOF. Only waitpid() detects the exit. */
    return true;
}

bool child_launched(struct child *child, struct failure *failure) {
    struct failure report;
    bool refused = read_fully(child->launch, &report, sizeof report) && report.error != 0;
    *failure = refused ? report : *failure;
    close(child->launch);
    child->launch = -1;
    return !refused;
}

void child_signal(const struct spec *spec, const struct child *child, int signal) {
    if (spec->monitor_dir == NULL) {
        kill(child->pid, signal);
    } else {
        sigqueue(child->pid, RELAYED_SIGNAL, (union sigval){.sival_int = signal});
    }
}

struct failure child_exit_cause(const struct child *child) {
    struct failure report;
    bool reported = child->report >= 0 && fcntl(child->report, F_SETFL, O_NONBLOCK) == 0 &&
                    read(child->report, &report, sizeof report) == sizeof report;
    return reported ? report : (struct failure){.step = "none"};
}
