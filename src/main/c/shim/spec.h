/* What the agent asks a shim to run. See docs/formats.md. */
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

struct spec {
    char **arguments;
    char **environment;
    const char *working_dir;
    const char **cgroups; /* ends with NULL; the first, if any, is for knowing the members */
    bool tty;
    bool switch_user;
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
    struct limit *limits;
    size_t limit_count;

    const char *instance_dir;
    const char *token;
    uint32_t run;
    int stop_signal;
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
