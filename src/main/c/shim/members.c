#include "members.h"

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

#define MAX_ASKED 4096 /* further children are asked as these end */
#define INIT_PATIENCE_MS 5000
#define STAT_PARENT 4
#define STAT_START 22

static pid_t asked[MAX_ASKED];
static size_t asked_count;
static pid_t asked_group;
static pid_t init_pid;
static int init_link = -1;
static bool group_ends_with_leader;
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

bool members_reap_orphans(int signals) {
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
    }
    pid_t no_leader = 0;
    int status;
    return members_reap(&no_leader, &status);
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
    while (i < asked_count && asked[i] != pid) {
        i++;
    }
    return i;
}

static void ask_once(pid_t child, int signal) {
    if (index_of(child) == asked_count && asked_count < MAX_ASKED) {
        asked[asked_count++] = child;
        if (child == init_pid) {
            unsigned char word = (unsigned char)(asked_group > 0 ? signal | GROUP_ASKED : signal);
            write_fully(init_link, &word, 1);
            return;
        }
        if (asked_group > 0 && getpgid(child) == asked_group) {
            return; /* many programs take a second signal as an order to quit at once */
        }
        kill(child, signal);
        kill(child, SIGCONT); /* a stopped process would never see it */
    }
}

static void send(pid_t child, int signal) {
    kill(child, signal);
}

void members_adopt_orphans(void) {
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
        die("cannot become a subreaper");
    }
}

void members_share_with(pid_t init, int link) {
    init_pid = init;
    init_link = link;
}

void members_end_with_leader(void) {
    group_ends_with_leader = true;
}

void members_on_leader_exit(void (*action)(void)) {
    on_leader_exit = action;
}

void members_ask(int signal) {
    each_child(ask_once, signal);
}

void members_ask_group(pid_t leader, int signal) {
    if (kill(-leader, signal) == 0) { /* a child that is still starting leads no group yet */
        kill(-leader, SIGCONT);
        asked_group = leader;
    }
}

void members_skip_group(pid_t group) {
    asked_group = group;
}

void members_kill(const char *cgroup) {
    if (cgroup != NULL) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/cgroup.kill", cgroup);
        write_file(path, "1");
    }
    each_child(send, SIGKILL);
}

/* An init with nobody left to look after must not pass for a process that the service left behind. */
static void dismiss_init(void) {
    unsigned char word = LEADER_GONE;
    struct pollfd answer = {init_link, POLLIN, 0};
    if (init_pid > 0 && write_fully(init_link, &word, 1) == 1 && poll(&answer, 1, INIT_PATIENCE_MS) == 1 &&
        !read_fully(init_link, &word, 1)) {
        waitpid(init_pid, NULL, 0);
        init_pid = 0;
    }
}

/* Until it is reaped, the leader keeps its number from passing to another group. */
static void end_group(pid_t leader) {
    siginfo_t death = {0};
    if (leader > 0 && waitid(P_PID, (id_t)leader, &death, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        death.si_pid != 0) {
        kill(-leader, SIGKILL);
    }
}

bool members_reap(pid_t *leader, int *status) {
    if (group_ends_with_leader) {
        end_group(*leader);
    }
    for (;;) {
        int result;
        pid_t pid = waitpid(-1, &result, WNOHANG | __WALL);
        if (pid <= 0) {
            return pid == 0;
        }
        size_t i = index_of(pid);
        if (i < asked_count) {
            asked[i] = asked[--asked_count];
        }
        if (pid == init_pid) {
            init_pid = 0;
        }
        if (pid == *leader) {
            *leader = 0;
            *status = result;
            dismiss_init();
            if (on_leader_exit != NULL) {
                on_leader_exit();
            }
        }
    }
}
