#include "../common/io.h"
#include "client.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static struct termios saved_mode;
static volatile sig_atomic_t is_raw;

void terminal_restore(void) {
    if (is_raw) {
        is_raw = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &saved_mode);
    }
}

static void restore_and_raise(int number) {
    terminal_restore();
    signal(number, SIG_DFL);
    raise(number);
}

void terminal_make_raw(void) {
    if (is_raw || tcgetattr(STDIN_FILENO, &saved_mode) != 0) {
        return;
    }
    const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction current;
        if (sigaction(fatal[i], NULL, &current) == 0 && current.sa_handler == SIG_DFL) {
            signal(fatal[i], restore_and_raise);
        }
    }
    before_die = terminal_restore;
    struct termios raw = saved_mode;
    cfmakeraw(&raw);
    is_raw = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

const char *terminal_size(void) {
    static char result[16];
    struct winsize size = {0};
    for (int fd = STDERR_FILENO; fd >= 0 && ioctl(fd, TIOCGWINSZ, &size) != 0; fd--) {
    }
    snprintf(result, sizeof result, "%hu %hu", size.ws_col, size.ws_row);
    return result;
}
