#include "locks.h"

#include "../common/io.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KILL_TIMEOUT_MS 10000
#define POLL_PAUSE_US 5000

int lock_open(const char *path) {
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

bool lock_try(int lock) {
    return fcntl(lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
}

pid_t lock_holder(int lock) {
    struct flock found = {.l_type = F_WRLCK};
    if (fcntl(lock, F_GETLK, &found) != 0 || found.l_type == F_UNLCK) {
        return NO_HOLDER;
    }
    return found.l_pid > 0 ? found.l_pid : 0;
}

bool lock_is_at(int lock, const char *path) {
    struct stat open_file, named;
    if (stat(path, &named) != 0) {
        return errno != ENOENT && errno != ENOTDIR;
    }
    return fstat(lock, &open_file) != 0 ||
           (open_file.st_dev == named.st_dev && open_file.st_ino == named.st_ino);
}

/* Opens the pidfd before checking the lock, so that a reused PID is never signalled. */
void lock_signal_holder(int lock, pid_t holder, int signal) {
    int process = (int)syscall(SYS_pidfd_open, holder, 0);
    if (holder > 0 && lock_holder(lock) == holder) {
        if (process >= 0) {
            syscall(SYS_pidfd_send_signal, process, signal, NULL, 0);
        } else {
            kill(holder, signal); /* an old kernel, or a seccomp filter */
        }
    }
    if (process >= 0) {
        close(process);
    }
}

void lock_stop_holder(int lock, const char *name, int grace_ms) {
    int64_t kill_at = monotonic_ms() + grace_ms;
    pid_t signalled = NO_HOLDER;
    for (pid_t holder; (holder = lock_holder(lock)) != NO_HOLDER; usleep(POLL_PAUSE_US)) {
        errno = 0;
        if (holder == 0) {
            die("the %s runs in another PID namespace. Stop it from there.", name);
        }
        if (monotonic_ms() > kill_at + KILL_TIMEOUT_MS) {
            die("the old %s (PID %d) outlived SIGKILL. It may be waiting for a disk.", name, holder);
        }
        if (monotonic_ms() >= kill_at) {
            lock_signal_holder(lock, holder, SIGKILL);
        } else if (holder != signalled) {
            lock_signal_holder(lock, holder, SIGTERM);
            signalled = holder;
        }
    }
}
