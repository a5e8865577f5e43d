#include "vmm.h"
#include "../common/io.h"
#include "../common/process.h"
#include "plan.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TAIL_BYTES 8192
#define MAX_CONSOLE_BYTES (256 << 10)
#define SHOWN_LINES 10
#define MAX_FINAL_READS 64

static pid_t pid;
static int pid_fd = -1, output = -1, console = -1;
static int status;
static char tail[2 * TAIL_BYTES + 1];
static size_t tail_length, console_length;

/* Creates new device nodes, because changing the owner of a bind mount would change the host's node. */
static void copy_devices(void) {
    for (const struct step *step = plan.steps; step < plan.steps + plan.count; step++) {
        struct stat device;
        if (step_is(step, "device", 2) &&
            (stat(step->args[1], &device) != 0 || mknod(step->args[2], S_IFBLK | 0600, device.st_rdev) != 0 ||
             chown(step->args[2], (uid_t)plan_user(), (gid_t)plan_user()) != 0)) {
            plan_fail(step->args[1]);
        }
    }
}

void vmm_start(void) {
    char **command = script_require(&plan, "vmm", 1)->args + 1;
    int ends[2];
    copy_devices();
    console = open(script_require(&plan, "console", 1)->args[1],
                   O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0) {
        plan_fail("cannot fork");
    }
    if (pid == 0) {
        setsid();
        silence_standard_streams();
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        reset_signals();
        execve(command[0], command, (char *[]){NULL});
        die("cannot run %s", command[0]);
    }
    close(ends[1]);
    output = ends[0];
    fcntl(output, F_SETFL, O_NONBLOCK);
    pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    plan_mark("vmm_pid", pid);
}

/* Replaces unprintable bytes, because the guest controls this output and it may reach a user's terminal. */
static bool read_console(void) {
    if (tail_length > TAIL_BYTES) {
        memmove(tail, tail + tail_length - TAIL_BYTES, TAIL_BYTES);
        tail_length = TAIL_BYTES;
    }
    char *fresh = tail + tail_length;
    ssize_t count = read(output, fresh, TAIL_BYTES);
    size_t length = 0;
    for (ssize_t i = 0; i < count; i++) {
        if (fresh[i] != '\r') {
            fresh[length++] = fresh[i] == '\n' || (fresh[i] >= ' ' && fresh[i] <= '~') ? fresh[i] : '?';
        }
    }
    if (count == 0) {
        close(output);
        output = -1;
    }
    if (console_length + length > MAX_CONSOLE_BYTES && ftruncate(console, 0) == 0) {
        console_length = 0;
    }
    console_length += write_fully(console, fresh, length);
    tail_length += length;
    tail[tail_length] = '\0';
    return count > 0;
}

void vmm_watch(struct pollfd fds[VMM_FDS]) {
    fds[0] = (struct pollfd){output, POLLIN, 0};
    fds[1] = (struct pollfd){pid == 0 ? -1 : pid_fd, POLLIN, 0};
}

void vmm_handle_events(const struct pollfd fds[VMM_FDS]) {
    if (fds[0].revents != 0) {
        read_console();
    }
    if (fds[1].revents != 0 && waitpid(pid, &status, 0) == pid) {
        pid = 0;
        for (int reads = 0; reads < MAX_FINAL_READS && read_console(); reads++) {
        }
    }
}

bool vmm_has_exited(void) {
    return pid == 0;
}

int vmm_await_exit(int64_t deadline) {
    while (pid != 0) {
        struct pollfd fds[VMM_FDS];
        bool late = monotonic_ms() >= deadline;
        if (late) {
            kill(pid, SIGKILL);
        }
        vmm_watch(fds);
        poll(fds, VMM_FDS, late ? -1 : ms_until(deadline));
        vmm_handle_events(fds);
    }
    return status;
}

/* Stops at a kernel panic's first line, because the reason comes before the stack trace. */
const char *vmm_print_console_tail(void) {
    const char *lines[SHOWN_LINES], *panic = NULL;
    size_t count = 0;
    for (char *line = strtok(tail, "\n"); line != NULL && panic == NULL; line = strtok(NULL, "\n")) {
        if (strstr(line, "] reboot: ") == NULL) {
            lines[count++ % SHOWN_LINES] = line;
        }
        panic = strstr(line, "Kernel panic");
    }
    for (size_t i = count < SHOWN_LINES ? 0 : count - SHOWN_LINES; i < count; i++) {
        dprintf(STDERR_FILENO, "reeve: console: %.300s\n", lines[i % SHOWN_LINES]);
    }
    return panic != NULL ? panic : count == 0 ? "" : lines[(count - 1) % SHOWN_LINES];
}
