#include "reaper.h"

#include "../common/io.h"
#include "../common/process.h"

#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Services write to /proc/1/fd/1, which is allowed only if PID 1 has no more privileges than they have. */
static void become_ordinary(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};
    close_from(3);
    if (getuid() == 0 || syscall(SYS_capset, &header, none) == 0) {
        prctl(PR_SET_DUMPABLE, 1);
    }
}

/* All signals are blocked, as in any shim. */
bool reaper_start(void) {
    pid_t service = fork();
    if (service <= 0) {
        bool leads = service == 0 && setpgid(0, 0) == 0;
        tcsetpgrp(STDIN_FILENO, getpgrp());
        return leads;
    }
    become_ordinary();
    sigset_t all;
    sigfillset(&all);
    for (;;) {
        int status, number = sigwaitinfo(&all, NULL);
        if (number > 0 && number != SIGCHLD) {
            kill(number == SIGINT ? -service : service, number);
        }
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == service) {
                _exit(exit_code(status));
            }
        }
    }
}
