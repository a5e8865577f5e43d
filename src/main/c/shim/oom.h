/* Tells whether a run's end is the kernel's doing. Its cgroup only counts kills, so this notes when they
 * come. */
#ifndef REEVE_OOM_H
#define REEVE_OOM_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

struct oom {
    const char *counter; /* NULL without a memory limit */
    struct pollfd news;  /* ready when oom_note() has something to hear; -1 if the kernel offers nothing */
    unsigned long kills;
    int64_t latest_ms;
};

/* `counter` is the cgroup's memory.events, or in v1 its memory.oom_control. */
void oom_watch(struct oom *oom, const char *counter);

void oom_note(struct oom *oom);

/* Whether the kernel has killed any of the run for want of memory in the last few seconds. */
bool oom_struck_lately(struct oom *oom);

#endif
