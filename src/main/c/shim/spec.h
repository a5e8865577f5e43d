/* What the agent asks a shim to run. See docs/internals/formats.md. */
#ifndef REEVE_SPEC_H
#define REEVE_SPEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#define PROTOCOL_VERSION 1

struct limit {
    int resource;
    struct rlimit value;
};

struct mount_step {
    const char *kind;
    const char *source; /* a path, a link's text or a file system's options */
    const char *target;
    bool optional; /* whether it is left out when its source is gone */
    int tree;
};

struct errand {
    const char *place; /* "mapping", "outside" or "inside" */
    char **words;      /* ends with NULL */
};

#define MAX_NAME_SERVERS 3

struct resolver_spec {
    const char *address; /* NULL for a run without a resolver */
    uint16_t port;
    const char *link; /* by which queries for a loopback address arrive; NULL for none */
    const char *folder;
    const char *table; /* a file in that folder */
    const char *group;
    const char *servers[MAX_NAME_SERVERS];
    size_t server_count;
    const char *servers_from; /* a resolv.conf, or NULL */
    bool inside;              /* whether the servers are asked from the run's network */
    uid_t user;               /* 0 to stay the shim's */
};

struct spec {
    char **arguments; /* none for a trial, which ends where exec would be */
    char **environment;
    const char *working_dir;
    const char **cgroups; /* ends with NULL; the first, if any, is for knowing the members */
    bool tty;
    bool attached; /* whether it has an input, and someone at the other end */
    unsigned short columns;
    unsigned short rows;
    bool open_input;      /* whether its input stays open, though nobody writes to it */
    const char *handover; /* NULL unless the command only launches the main process */
    const char
        *stands_in; /* NULL unless the command speaks for a guest's process; a folder for its complaints */
    bool contained; /* whether this is a guest's, and so has a container's rules */
    bool under_reaper;
    const char *oom_score; /* NULL to keep the shim's */
    const char *gate;      /* a guest's socket, through which a tunnel goes */

    bool switch_user;
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
    struct limit *limits;
    size_t limit_count;

    int namespaces; /* CLONE_NEW flags */
    pid_t join;     /* whose namespaces those are; 0 for new ones */
    uint64_t join_start;
    pid_t enter; /* whose `enter_kinds` of namespace come before all that; 0 for nobody's */
    uint64_t enter_start;
    int enter_kinds;
    bool as_root; /* in its new user namespace */
    struct errand *errands;
    size_t errand_count;
    struct mount_step *mounts;
    size_t mount_count;
    bool limit_capabilities;
    uint64_t capabilities; /* those kept */
    bool no_new_privileges;
    const char *domain_name; /* for its new UTS namespace; NULL to keep the host's */
    struct resolver_spec resolver;

    const char *instance_dir;
    const char *token;
    uint32_t run;
    int stop_signal;
    bool stop_as_group;
    int64_t stop_grace_ms;
    const char *oom_counter; /* NULL without a memory limit */
    const char *log_dir;
    uint32_t log_size;
    uint32_t log_files;
    uint64_t lost_before;
};

/* Reads one spec from `fd`, or dies. It lives as long as the process. */
void spec_read(int fd, struct spec *spec);

#endif
