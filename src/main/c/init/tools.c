#include "tools.h"
#include "../common/io.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

static void interrupt_read(int number) {
    (void)number;
}

/* Freezes a file system until stdin ends or the host disconnects. */
static int freeze(const char *mount_point) {
    char byte;
    int top = open(mount_point, O_RDONLY | O_CLOEXEC);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = interrupt_read}, NULL);
    if (ioctl(top, FIFREEZE, 0) != 0) {
        die("cannot freeze %s", mount_point);
    }
    write_fully(STDOUT_FILENO, "\n", 1);
    bool released = read(STDIN_FILENO, &byte, 1) >= 0;
    return ioctl(top, FITHAW, 0) == 0 && released ? 0 : 1;
}

int run_tool(int count, char **arguments) {
    struct utsname kernel;
    if (count == 2 && strcmp(arguments[1], "release") == 0 && uname(&kernel) == 0) {
        return puts(kernel.release) < 0;
    }
    if (count == 3 && strcmp(arguments[1], "freeze") == 0) {
        return freeze(arguments[2]);
    }
    if (count == 3 && strcmp(arguments[1], "pack") == 0) {
        write_tar(arguments[2]);
        return 0;
    }
    if (count == 3 && strcmp(arguments[1], "sockets") == 0) {
        return print_sockets(arguments[2]);
    }
    fputs("This program is internal to Reeve.\n", stderr);
    return 2;
}
