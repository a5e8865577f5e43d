/* Passes signals on to an attached command. A handler does it, since the main loop may be waiting for a
 * reader of its output. */
#include "client.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

static const int FORWARDED[] = {SIGHUP, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
static sigset_t forwarded;
static int agent = -1;

/* One chunk, with the frame P and the signal's number. */
static void forward(int number) {
    int cause = errno;
    const char chunk[] = {'6', '\r', '\n', 'P', 0, 0, 0, 1, (char)number, '\r', '\n'};
    send(agent, chunk, sizeof chunk, MSG_NOSIGNAL);
    errno = cause;
}

static bool is_under_nohup(void) {
    struct sigaction former;
    return sigaction(SIGHUP, NULL, &former) == 0 && former.sa_handler == SIG_IGN;
}

void signals_forward_to(int connection) {
    agent = connection;
    struct sigaction action = {.sa_handler = forward, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof FORWARDED / sizeof *FORWARDED; i++) {
        if (FORWARDED[i] != SIGHUP || !is_under_nohup()) {
            sigaddset(&forwarded, FORWARDED[i]);
            sigaction(FORWARDED[i], &action, NULL);
        }
    }
}

void signals_hold(bool held) {
    sigprocmask(held ? SIG_BLOCK : SIG_UNBLOCK, &forwarded, NULL);
}
