#include "../common/io.h"
#include "../shim/launcher.h"
#include "../shim/process.h"
#include "keep.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define IDLE_TIMEOUT_MS 60000

/* Is a launcher and nothing else, until its parent ends or nobody has called for a minute. */
static int launch_for_callers(const char *path) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct pollfd listener = {launcher_listen(path), POLLIN, 0};
    if (listener.fd < 0) {
        die("cannot listen on %s", path);
    }
    dprintf(STDOUT_FILENO, "listening\n");
    while (poll(&listener, 1, IDLE_TIMEOUT_MS) > 0) {
        pid_t peer;
        int connection = launcher_accept(listener.fd, &peer);
        if (connection >= 0) {
            launcher_serve(connection);
        }
    }
    return 0;
}

int main(int count, char **arguments) {
    fill_standard_streams();
    close_from(3);
    /* FOLDER is for whoever reads `ps`. */
    if (count == 3 && strcmp(arguments[1], "keep") == 0) {
        return keep();
    }
    if (count == 3 && strcmp(arguments[1], "launcher") == 0) {
        return launch_for_callers(arguments[2]);
    }
    fputs("usage: reeve-keeper keep FOLDER | launcher SOCKET\nThis program is internal to Reeve.\n", stderr);
    return 2;
}
