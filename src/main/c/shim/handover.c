#include "handover.h"

#include "../common/io.h"
#include "process_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define LAUNCH_TIMEOUT_MS 120000

static int console = -1;

int handover_error_fd(const struct spec *spec) {
    const char *directory = spec->handover != NULL ? spec->handover : spec->monitor_dir;
    if (directory == NULL) {
        return STDERR_FILENO;
    }
    int fd = open(text("%s/complaint", directory), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    return fd < 0 ? STDERR_FILENO : fd;
}

bool handover_prepare(const struct spec *spec) {
    if (!spec->tty) {
        return true;
    }
    console = unix_socket(text("%s/console", spec->handover), true);
    return console >= 0;
}

static int receive_terminal(void) {
    char byte;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } rights;
    struct iovec data = {&byte, 1};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
    int master = -1;
    int sender = accept4(console, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (recvmsg(sender, &message, MSG_CMSG_CLOEXEC) > 0 && CMSG_FIRSTHDR(&message) != NULL) {
        memcpy(&master, CMSG_DATA(&rights.header), sizeof master);
    }
    close(sender);
    close(console);
    return master;
}

static bool attach_terminal(const struct spec *spec, struct child *child) {
    int master = receive_terminal();
    if (master < 0 || fcntl(master, F_SETFL, O_NONBLOCK) != 0) {
        return false;
    }
    /* Left open, so that reading the master never returns EOF. */
    ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    child->input = spec->attached ? master : -1;
    child->output[0] = master;
    child->output[1] = -1;
    return true;
}

static bool runtime_succeeds(pid_t runtime) {
    struct pollfd end = {(int)syscall(SYS_pidfd_open, runtime, 0), POLLIN, 0};
    bool timed_out = end.fd >= 0 && poll(&end, 1, LAUNCH_TIMEOUT_MS) == 0;
    close(end.fd);
    if (timed_out) {
        kill(runtime, SIGKILL);
    }
    int status = 0;
    waitpid(runtime, &status, 0);
    errno = timed_out ? ETIMEDOUT : ECANCELED;
    return status == 0;
}

static pid_t read_pid(const struct spec *spec) {
    pid_t pid = 0;
    FILE *file = fopen(text("%s/pid", spec->handover), "re");
    if (file != NULL) {
        pid = fscanf(file, "%d", &pid) == 1 ? pid : 0;
        fclose(file);
    }
    return pid;
}

bool handover_await(const struct spec *spec, struct child *child) {
    child->pid = runtime_succeeds(child->pid) ? read_pid(spec) : 0;
    if (child->pid > 0 && (!spec->tty || attach_terminal(spec, child))) {
        tree_kill_group_on_exit();
        return true;
    }
    int cause = errno;
    tree_kill(NULL);
    errno = cause;
    return false;
}
