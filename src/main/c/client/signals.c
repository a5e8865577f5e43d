/* Forwards signals to an attached command from a handler, because the main loop may block on output. */
#include "client.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

static const int FORWARDED[] = {SIGHUP, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
static sigset_t forwarded;
static int agent = -1;

/* Sends one HTTP chunk that holds a 'P' frame with the signal number. */
static void forward(int number) {
    int cause = errno;
    const char chunk[] = {'6', '\r', '\n', 'P', 0, 0, 0, 1, (char)number, '\r', '\n'};
    send(agent, chunk, sizeof chunk, MSG_NOSIGNAL);
    errno = cause;
}

static bool is_under_nohup(void) {
    struct sigaction previous;
    return sigaction(SIGHUP, NULL, &previous) == 0 && previous.sa_handler == SIG_IGN;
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

void signals_block(bool blocked) {
    sigprocmask(blocked ? SIG_BLOCK : SIG_UNBLOCK, &forwarded, NULL);
}
