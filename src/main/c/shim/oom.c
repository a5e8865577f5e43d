#include "oom.h"

#include "../common/io.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define LATELY_MS 5000 /* from the kill to the exit: freeing memory, and a wrapper passing the code on */
#define V1_COUNTER "memory.oom_control"
#define KILLS "\noom_kill "

static unsigned long read_kills(int fd) {
    char lines[512] = "";
    const char *line = pread(fd, lines, sizeof lines - 1, 0) > 0 ? strstr(lines, KILLS) : NULL;
    return line == NULL ? 0 : strtoul(line + strlen(KILLS), NULL, 10);
}

static int subscribe_in_v1(const char *counter, int file) {
    int folder_length = (int)(strlen(counter) - strlen(V1_COUNTER));
    int control = open(text("%.*scgroup.event_control", folder_length, counter), O_WRONLY | O_CLOEXEC);
    int events = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    bool subscribed = control >= 0 && dprintf(control, "%d %d", events, file) > 0;
    close(control);
    return subscribed ? events : -1;
}

void oom_watch(struct oom *oom, const char *counter) {
    *oom = (struct oom){.counter = counter, .news.fd = -1};
    int file = counter == NULL ? -1 : open(counter, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && strcmp(basename(counter), V1_COUNTER) == 0) {
        oom->news = (struct pollfd){subscribe_in_v1(counter, file), POLLIN, 0};
    } else {
        oom->news = (struct pollfd){file, POLLPRI, 0};
    }
}

/* In v1 the news comes before the kill is counted. In v2 it also comes when the limit is merely reached. */
void oom_note(struct oom *oom) {
    uint64_t count;
    if (oom->news.events == POLLIN) {
        oom->latest_ms = read(oom->news.fd, &count, sizeof count) > 0 ? monotonic_ms() : oom->latest_ms;
    } else if ((count = read_kills(oom->news.fd)) > oom->kills) {
        oom->kills = count;
        oom->latest_ms = monotonic_ms();
    }
}

bool oom_struck_lately(struct oom *oom) {
    int file = oom->counter == NULL ? -1 : open(oom->counter, O_RDONLY | O_CLOEXEC);
    bool ever = read_kills(file) > 0;
    close(file);
    oom_note(oom);
    return ever && (oom->news.fd < 0 || monotonic_ms() - oom->latest_ms < LATELY_MS);
}
