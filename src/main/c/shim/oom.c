#include "oom.h"

#include "../common/io.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define RECENT_MS 5000 /* from kill to exit: memory is freed, and a wrapper may relay the code */
#define V1_COUNTER "memory.oom_control"
#define KILLS "\noom_kill "

static unsigned long read_kills(int fd) {
    char lines[512] = "";
    const char *line = pread(fd, lines, sizeof lines - 1, 0) > 0 ? strstr(lines, KILLS) : NULL;
    return line == NULL ? 0 : strtoul(line + strlen(KILLS), NULL, 10);
}

static int subscribe_in_v1(const char *counter, int file) {
    int directory_length = (int)(strlen(counter) - strlen(V1_COUNTER));
    int control = open(text("%.*scgroup.event_control", directory_length, counter), O_WRONLY | O_CLOEXEC);
    int events = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    bool subscribed = control >= 0 && dprintf(control, "%d %d", events, file) > 0;
    close(control);
    return subscribed ? events : -1;
}

void oom_watch(struct oom *oom, const char *counter) {
    *oom = (struct oom){.counter = counter, .event.fd = -1};
    int file = counter == NULL ? -1 : open(counter, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && strcmp(basename(counter), V1_COUNTER) == 0) {
        oom->event = (struct pollfd){subscribe_in_v1(counter, file), POLLIN, 0};
    } else {
        oom->event = (struct pollfd){file, POLLPRI, 0};
    }
}

/* In cgroup v1 the event precedes the kill's count. In v2 it also fires when the limit is only reached. */
void oom_handle_event(struct oom *oom) {
    uint64_t count;
    if (oom->event.events == POLLIN) {
        oom->latest_ms = read(oom->event.fd, &count, sizeof count) > 0 ? monotonic_ms() : oom->latest_ms;
    } else if ((count = read_kills(oom->event.fd)) > oom->kills) {
        oom->kills = count;
        oom->latest_ms = monotonic_ms();
    }
}

bool oom_killed_recently(struct oom *oom) {
    int file = oom->counter == NULL ? -1 : open(oom->counter, O_RDONLY | O_CLOEXEC);
    bool ever = read_kills(file) > 0;
    close(file);
    oom_handle_event(oom);
    return ever && (oom->event.fd < 0 || monotonic_ms() - oom->latest_ms < RECENT_MS);
}
