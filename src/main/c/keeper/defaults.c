#include "defaults.h"

#include "../common/io.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INIT 1
#define PRIVATE_UMASK 077
#define STACK_BYTES (8 << 20)
#define SOFT_OPEN_FILES 65536
#define HARD_OPEN_FILES 524288
#define TIMER_SLACK_NS 50000
#define MAX_CPUS 8192
#define IOPRIO_WHO_PROCESS 1
#define MPOL_DEFAULT 0
#define OOM_EXEMPT (-1000)

static rlim_t default_hard_limit(unsigned resource) {
    struct rlimit init_limit;
    switch (resource) {
    case RLIMIT_NOFILE:
        return HARD_OPEN_FILES;
    case RLIMIT_NPROC:
    case RLIMIT_SIGPENDING:
    case RLIMIT_MEMLOCK:
    case RLIMIT_MSGQUEUE:
        return prlimit(INIT, resource, NULL, &init_limit) == 0 ? init_limit.rlim_max : 0;
    case RLIMIT_NICE:
    case RLIMIT_RTPRIO:
        return 0;
    default:
        return RLIM_INFINITY;
    }
}

static rlim_t default_soft_limit(unsigned resource) {
    switch (resource) {
    case RLIMIT_NOFILE:
        return SOFT_OPEN_FILES;
    case RLIMIT_STACK:
        return STACK_BYTES;
    case RLIMIT_CORE:
        return 0; /* a core dump would hold secrets */
    default:
        return RLIM_INFINITY;
    }
}

/* Never lowers a hard limit: the administrator granted the higher one, and it could not be raised again. */
static void restore_limit(unsigned resource) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0) {
        return;
    }
    const struct rlimit raised = {limit.rlim_cur, default_hard_limit(resource)};
    if (raised.rlim_max > limit.rlim_max && setrlimit(resource, &raised) == 0) {
        limit = raised;
    }
    rlim_t soft = default_soft_limit(resource);
    limit.rlim_cur = soft < limit.rlim_max ? soft : limit.rlim_max;
    setrlimit(resource, &limit);
}

/* Copies from PID 1, which has the settings that the administrator chose, such as isolated CPUs. */
static void restore_scheduling(void) {
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(INIT, sizeof cpus, cpus) == 0) {
        sched_setaffinity(0, sizeof cpus, cpus);
    }
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    errno = 0;
    int nice = getpriority(PRIO_PROCESS, INIT);
    setpriority(PRIO_PROCESS, 0, errno == 0 && nice > 0 ? nice : 0); /* an init's boost is not inherited */
    syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, 0);
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
}

/* An init may exempt itself from the OOM killer. Services must not inherit that. */
static void restore_oom_score(void) {
    char score[16] = "";
    int file = open("/proc/1/oom_score_adj", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        read_fully(file, score, sizeof score - 1);
        close(file);
    }
    write_file("/proc/self/oom_score_adj", score[0] == '\0' || atoi(score) == OOM_EXEMPT ? "0" : score);
}

void restore_defaults(void) {
    umask(PRIVATE_UMASK);
    for (unsigned resource = 0; resource < RLIMIT_NLIMITS; resource++) {
        restore_limit(resource);
    }
    restore_scheduling();
    restore_oom_score();
    personality(PER_LINUX);
    prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
    syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0);
}
