#include "plan.h"
#include "../common/io.h"
#include "../common/report.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct script plan;
static int error_fd = STDERR_FILENO;
static int marks = -1;

static int open_output_file(const char *verb) {
    const struct step *step = script_find(&plan, verb, 1);
    return step == NULL ? -1 : open(step->args[1], O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
}

void plan_read(const char *path) {
    struct stat info;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    char *bytes = fstat(file, &info) == 0 ? allocate((size_t)info.st_size + 1, 1) : NULL;
    if (bytes == NULL || !read_fully(file, bytes, (size_t)info.st_size) || unlink(path) != 0) {
        plan_fail("cannot read its plan");
    }
    close(file);
    plan = script_parse(bytes, (size_t)info.st_size);
    error_fd = open_output_file("complaints");
    marks = open_output_file("marks");
    if (chdir(script_require(&plan, "jail", 1)->args[1]) != 0) {
        plan_fail("cannot enter its jail");
    }
}

long plan_user(void) {
    const struct step *step = script_find(&plan, "user", 1);
    return step == NULL ? -1 : (long)step_number(step, 1);
}

void plan_drop_privileges(void) {
    uid_t user = (uid_t)plan_user();
    bool done = (geteuid() != 0 || chroot(".") == 0) &&
                (plan_user() < 0 || (setgroups(0, NULL) == 0 && setgid(user) == 0 && setuid(user) == 0));
    /* The VMM runs as the same user, and must not be able to ptrace this process. */
    if (!done || prctl(PR_SET_DUMPABLE, 0) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
        plan_fail("cannot drop its privileges");
    }
}

void plan_mark(const char *name, long long value) {
    dprintf(marks, "%s=%lld\n", name, value);
}

void plan_log_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vdprintf(error_fd, format, arguments);
    va_end(arguments);
    write_fully(error_fd, "\n", 1);
}

void plan_fail(const char *what) {
    plan_log_error("%s: %s", what, strerror(errno));
    plan_report("guest", EIO);
    _exit(1);
}

void plan_report(const char *step, int number) {
    struct failure report = {.error = number};
    snprintf(report.step, sizeof report.step, "%s", step);
    write_fully(REPORT_FD, &report, sizeof report);
}
