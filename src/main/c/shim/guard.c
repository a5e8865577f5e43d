/* A watchdog that runs cleanup steps when another process dies or hangs. */
#include "../common/io.h"
#include "../common/process.h"
#include "modes.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

int guard(int silence_ms, char **steps) {
    int signals = capture_signals();
    setsid(); /* so that a signal to the parent's process group does not reach it */
    write_fully(STDOUT_FILENO, "\n", 1);
    struct pollfd ready[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};
    char heartbeats[64];
    while (poll(ready, 2, silence_ms) > 0 && ready[1].revents == 0 &&
           read(STDIN_FILENO, heartbeats, sizeof heartbeats) > 0) {
    }
    /* Errors are ignored: a missing file needs no cleanup, and a failure must not stop the other steps. */
    while (steps[0] != NULL && steps[1] != NULL) {
        if (strcmp(steps[0], "remove") == 0) {
            unlink(steps[1]);
            steps += 2;
        } else if (strcmp(steps[0], "write") == 0 && steps[2] != NULL) {
            write_file(steps[1], steps[2]);
            steps += 3;
        } else {
            return 2;
        }
    }
    return 0;
}
