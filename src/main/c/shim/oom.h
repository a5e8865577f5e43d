/* Detects whether the OOM killer ended a run. A cgroup only counts kills, so this records their times. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

struct oom {
    const char *counter; /* NULL without a memory limit */
    struct pollfd event; /* when ready, call oom_handle_event(); -1 if unavailable */
    unsigned long kills;
    int64_t latest_ms;
};

/* `counter` is the cgroup's memory.events, or in v1 its memory.oom_control. */
void oom_watch(struct oom *oom, const char *counter);

void oom_handle_event(struct oom *oom);

/* True if the OOM killer has killed any process of the run in the last few seconds. */
bool oom_killed_recently(struct oom *oom);
