#include "process.h"

#include "io.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KERNEL_SIGNALS 64

void close_from(int first) {
    if (syscall(SYS_close_range, first, ~0u, 0) == 0) {
        return;
    }
    DIR *open_files = opendir("/proc/self/fd"); /* kernels before 5.9 */
    if (open_files == NULL) {
        die("cannot list /proc/self/fd");
    }
    for (struct dirent *entry; (entry = readdir(open_files)) != NULL;) {
        int fd = atoi(entry->d_name);
        if (fd >= first && fd != dirfd(open_files)) {
            close(fd);
        }
    }
    closedir(open_files);
}

/* A raw system call: glibc's posix_spawn leaves two signals ignored that its sigaction refuses to change. */
static void reset_actions(void) {
    const unsigned long default_action[8] = {0};
    for (int number = 1; number <= KERNEL_SIGNALS; number++) {
        syscall(SYS_rt_sigaction, number, default_action, NULL, KERNEL_SIGNALS / 8);
    }
}

void reset_signals(void) {
    reset_actions();
    const uint64_t none = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof none);
}

int capture_signals(void) {
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the kernel discards exit codes */
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0) {
        die("signalfd");
    }
    return fd;
}

void silence_standard_streams(void) {
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0) {
        die("cannot open /dev/null");
    }
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        dup2(null, fd);
    }
    close(null);
}
