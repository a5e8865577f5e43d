#include "sandbox.h"

#include "../common/io.h"
#include "hooks.h"
#include "mounts.h"
#include "namespace_init.h"
#include "process_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OUTER (CLONE_NEWUSER | CLONE_NEWPID)

static int joined = -1;

/* A user that is mapped to itself keeps the ownership of its files, and loses all capabilities at exec. */
static bool make_user_namespace(const struct spec *spec) {
    if (hooks_exist(spec, "mapping")) {
        return hooks_unshare(spec, "mapping", CLONE_NEWUSER);
    }
    const char *users = text("%u %u 1", spec->as_root ? 0 : geteuid(), geteuid());
    const char *groups = text("%u %u 1", spec->as_root ? 0 : getegid(), getegid());
    return unshare(CLONE_NEWUSER) == 0 && write_file("/proc/self/setgroups", "deny") &&
           write_file("/proc/self/uid_map", users) && write_file("/proc/self/gid_map", groups);
}

/* Opens the pidfd before checking the start time, so that a reused PID is never joined. */
static bool join(pid_t pid, uint64_t start, int kinds) {
    joined = (int)syscall(SYS_pidfd_open, pid, 0);
    if (start_ticks(pid) != start) {
        errno = ESRCH;
        return false;
    }
    return kinds == 0 || setns(joined, kinds) == 0;
}

const char *sandbox_enter_outer(const struct spec *spec) {
    if (spec->enter != 0 && !join(spec->enter, spec->enter_start, spec->enter_kinds)) {
        return "join";
    }
    if (spec->join != 0) {
        if (spec->namespaces & CLONE_NEWPID) {
            tree_kill_group_on_exit();
        }
        return join(spec->join, spec->join_start, spec->namespaces & OUTER) ? NULL : "join";
    }
    if ((spec->namespaces & CLONE_NEWUSER) && !make_user_namespace(spec)) {
        return "user_namespace";
    }
    if ((spec->namespaces & CLONE_NEWPID) &&
        (unshare(CLONE_NEWPID) != 0 || !(spec->in_guest || namespace_init_start(spec)))) {
        return "namespaces";
    }
    return NULL;
}

bool sandbox_changes_shim(const struct spec *spec) {
    return spec->enter != 0 || (spec->namespaces & OUTER) != 0;
}

static bool bring_up_loopback(void) {
    struct ifreq device = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return handle >= 0 && ioctl(handle, SIOCSIFFLAGS, &device) == 0;
}

static bool set_domain_name(const struct spec *spec) {
    return spec->domain_name == NULL || !(spec->namespaces & CLONE_NEWUTS) ||
           setdomainname(spec->domain_name, strlen(spec->domain_name)) == 0;
}

const char *sandbox_enter_inner(const struct spec *spec) {
    if (spec->namespaces == 0) {
        return NULL;
    }
    /* Until exec this process holds descriptors of the host, which the sandbox must not reach in /proc. */
    prctl(PR_SET_DUMPABLE, 0);
    int kinds = spec->namespaces & ~OUTER;
    if (spec->in_guest && spec->cgroups[0] != NULL) {
        kinds |= CLONE_NEWCGROUP; /* as in a container, its cgroup appears as the root */
    }
    if (spec->join != 0) {
        return kinds == 0 || setns(joined, kinds) == 0 ? NULL : "join";
    }
    if (!hooks_unshare(spec, "outside", kinds) || ((kinds & CLONE_NEWNET) && !bring_up_loopback()) ||
        !set_domain_name(spec) || !hooks_run(spec, "inside", getpid())) {
        return "namespaces";
    }
    return (kinds & CLONE_NEWNS) && !mounts_apply(spec) ? "mounts" : NULL;
}

int sandbox_joined_pidfd(void) {
    return joined;
}

int sandbox_open_terminal(const struct spec *spec, int flags) {
    if (spec->join == 0 || !(spec->namespaces & CLONE_NEWNS)) {
        return -1;
    }
    int root = open(text("/proc/%d/root", spec->join), O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = (unsigned)flags, .resolve = RESOLVE_NO_SYMLINKS};
    int master = (int)syscall(SYS_openat2, root, "dev/pts/ptmx", &how, sizeof how);
    close(root);
    return master;
}
