#include "process_tree.h"

#include "../common/io.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_SIGNALLED 4096 /* further children are signalled as these exit */
#define INIT_TIMEOUT_MS 5000
#define STAT_PARENT 4
#define STAT_START 22

static pid_t signalled[MAX_SIGNALLED];
static size_t signalled_count;
static pid_t signalled_group;
static pid_t init_pid;
static int init_link = -1;
static bool kill_group_on_exit;
static void (*on_leader_exit)(void);

static uint64_t stat_field(pid_t pid, int field) {
    char buffer[1024];
    snprintf(buffer, sizeof buffer, "/proc/%d/stat", pid);
    int fd = open(buffer, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return 0;
    }
    ssize_t length = read(fd, buffer, sizeof buffer - 1);
    close(fd);
    buffer[length < 0 ? 0 : length] = '\0';
    char *cursor = strrchr(buffer, ')'); /* field 2, the name, may hold spaces and brackets */
    for (int i = 2; i < field && cursor != NULL; i++) {
        cursor = strchr(cursor + 1, ' ');
    }
    return cursor == NULL ? 0 : strtoull(cursor, NULL, 10);
}

bool tree_reap_orphans(int signals) {
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
    }
    pid_t no_leader = 0;
    int status;
    return tree_reap(&no_leader, &status);
}

uint64_t start_ticks(pid_t pid) {
    return stat_field(pid, STAT_START);
}

typedef void visitor(pid_t child, int signal);

/* For kernels built without CONFIG_PROC_CHILDREN. */
static void scan_all_processes(visitor *visit, int signal) {
    DIR *processes = opendir("/proc");
    if (processes == NULL) {
        return;
    }
    for (struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        pid_t pid = atoi(entry->d_name);
        if (pid > 0 && stat_field(pid, STAT_PARENT) == (uint64_t)getpid()) {
            visit(pid, signal);
        }
    }
    closedir(processes);
}

static void each_child(visitor *visit, int signal) {
    FILE *children = fopen("/proc/thread-self/children", "re");
    if (children == NULL) {
        scan_all_processes(visit, signal);
        return;
    }
    for (pid_t pid; fscanf(children, "%d", &pid) == 1;) {
        visit(pid, signal);
    }
    fclose(children);
}

static size_t index_of(pid_t pid) {
    size_t i = 0;
    while (i < signalled_count && signalled[i] != pid) {
        i++;
    }
    return i;
}

static void signal_once(pid_t child, int signal) {
    if (index_of(child) == signalled_count && signalled_count < MAX_SIGNALLED) {
        signalled[signalled_count++] = child;
        if (child == init_pid) {
            unsigned char message = (unsigned char)(signalled_group > 0 ? signal | GROUP_SIGNALLED : signal);
            write_fully(init_link, &message, 1);
            return;
        }
        if (signalled_group > 0 && getpgid(child) == signalled_group) {
            return; /* many programs quit immediately on a second signal */
        }
        kill(child, signal);
        kill(child, SIGCONT); /* a stopped process would never handle it */
    }
}

static void send_signal(pid_t child, int signal) {
    kill(child, signal);
}

void tree_become_subreaper(void) {
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
        die("cannot become a subreaper");
    }
}

void tree_set_init(pid_t init, int link) {
    init_pid = init;
    init_link = link;
}

void tree_kill_group_on_exit(void) {
    kill_group_on_exit = true;
}

void tree_on_leader_exit(void (*action)(void)) {
    on_leader_exit = action;
}

void tree_signal(int signal) {
    each_child(signal_once, signal);
}

void tree_signal_group(pid_t leader, int signal) {
    if (kill(-leader, signal) == 0) { /* a child that is still starting has no group yet */
        kill(-leader, SIGCONT);
        signalled_group = leader;
    }
}

void tree_skip_group(pid_t group) {
    signalled_group = group;
}

void tree_kill(const char *cgroup) {
    if (cgroup != NULL) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/cgroup.kill", cgroup);
        write_file(path, "1");
    }
    each_child(send_signal, SIGKILL);
}

/* Lets a childless init exit, so that it is not mistaken for a process that the service left behind. */
static void stop_idle_init(void) {
    unsigned char message = LEADER_GONE;
    struct pollfd reply = {init_link, POLLIN, 0};
    if (init_pid > 0 && write_fully(init_link, &message, 1) == 1 && poll(&reply, 1, INIT_TIMEOUT_MS) == 1 &&
        !read_fully(init_link, &message, 1)) {
        waitpid(init_pid, NULL, 0);
        init_pid = 0;
    }
}

/* Does not reap the leader, because the zombie prevents its PID from being reused for another group. */
static void kill_group_if_exited(pid_t leader) {
    siginfo_t info = {0};
    if (leader > 0 && waitid(P_PID, (id_t)leader, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        info.si_pid != 0) {
        kill(-leader, SIGKILL);
    }
}

bool tree_reap(pid_t *leader, int *status) {
    if (kill_group_on_exit) {
        kill_group_if_exited(*leader);
    }
    for (;;) {
        int result;
        pid_t pid = waitpid(-1, &result, WNOHANG | __WALL);
        if (pid <= 0) {
            return pid == 0;
        }
        size_t i = index_of(pid);
        if (i < signalled_count) {
            signalled[i] = signalled[--signalled_count];
        }
        if (pid == init_pid) {
            init_pid = 0;
        }
        if (pid == *leader) {
            *leader = 0;
            *status = result;
            stop_idle_init();
            if (on_leader_exit != NULL) {
                on_leader_exit();
            }
        }
    }
}
