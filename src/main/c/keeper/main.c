#include "../common/io.h"
#include "../common/launcher.h"
#include "../common/process.h"
#include "keeper.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define IDLE_TIMEOUT_MS 60000

/* Serves only the launcher socket, until the parent exits or no request arrives for a minute. */
static int run_launcher(const char *path) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct pollfd listener = {launcher_listen(path), POLLIN, 0};
    if (listener.fd < 0) {
        die("cannot listen on %s", path);
    }
    dprintf(STDOUT_FILENO, "listening\n");
    while (poll(&listener, 1, IDLE_TIMEOUT_MS) > 0) {
        launcher_serve_next(listener.fd);
    }
    return 0;
}

int main(int count, char **arguments) {
    fill_standard_streams();
    close_from(3);
    /* DIRECTORY is unused. It identifies the keeper in `ps`. */
    if (count == 3 && strcmp(arguments[1], "keep") == 0) {
        return keeper_run();
    }
    if (count == 3 && strcmp(arguments[1], "launcher") == 0) {
        return run_launcher(arguments[2]);
    }
    fputs("usage: reeve-keeper keep DIRECTORY | launcher SOCKET\nThis program is internal to Reeve.\n",
          stderr);
    return 2;
}
