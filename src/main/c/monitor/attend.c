#include "attend.h"
#include "../common/io.h"
#include "plan.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#define CHUNK_BYTES (32 << 10)
#define HEADER_BYTES 5
#define ORDERS_BYTES (2 * CHUNK_BYTES)
#define MAX_ERRNO 4095

static struct outcome outcome = {.code = 1, .cause.step = "guest"};
static char *orders;
static size_t orders_length, orders_capacity;
static char news[HEADER_BYTES + CHUNK_BYTES + 1];
static size_t news_length;
static bool input_wanted, input_ended;
static int64_t give_up_at = NEVER;

/* A guest that reads none of its orders loses the later ones. */
static void order(char type, const void *payload, size_t length) {
    uint32_t prefix = htobe32((uint32_t)length);
    if (orders_length + HEADER_BYTES + length <= orders_capacity) {
        orders[orders_length] = type;
        memcpy(orders + orders_length + 1, &prefix, sizeof prefix);
        memcpy(orders + orders_length + HEADER_BYTES, payload, length);
        orders_length += HEADER_BYTES + length;
    }
}

static void send_orders(int stream) {
    ssize_t count = write(stream, orders, orders_length);
    size_t done = count >= 0 ? (size_t)count : errno == EAGAIN ? 0 : orders_length;
    orders_length -= done;
    memmove(orders, orders + done, orders_length);
}

static void send_input(void) {
    static char chunk[CHUNK_BYTES];
    ssize_t length = read(STDIN_FILENO, chunk, sizeof chunk);
    input_wanted = false;
    input_ended = length <= 0;
    order('N', chunk, length < 0 ? 0 : (size_t)length);
}

static void give_up_after(const char *verb) {
    const struct step *patience = script_find(&plan, verb, 1);
    int64_t deadline = patience == NULL ? NEVER : monotonic_ms() + (int64_t)step_number(patience, 1);
    give_up_at = deadline < give_up_at ? deadline : give_up_at;
}

/* A stop comes as SIGURG too, which a VMM ignores when it is sent to all of a run. */
static void pass_on(const struct signalfd_siginfo *info) {
    int number = (int)info->ssi_signo;
    struct winsize size;
    char words[32];
    if ((number == SIGTERM || number == SIGURG) && !outcome.stopped) {
        outcome.stopped = true;
        give_up_after("stop_ms");
        order('T', "", 0);
    } else if (number == SIGWINCH && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0) {
        order('W', words, (size_t)snprintf(words, sizeof words, "%hu %hu", size.ws_col, size.ws_row));
    } else if (number == SIGINT) {
        order('I', "", 0);
    } else if (number == RELAYED_SIGNAL) {
        order('S', &(char){(char)info->ssi_int}, 1);
        if (info->ssi_int == SIGKILL) {
            give_up_after("kill_ms");
        }
    } else if (number == SIGHUP || number == SIGQUIT || number == SIGUSR1 || number == SIGUSR2) {
        order('S', &(char){(char)number}, 1);
    }
}

static void conclude(const char *words) {
    struct outcome said = outcome;
    bool valid = outcome.launched
                     ? sscanf(words, "code=%3d signal=%2d cause=%15[a-z]", &said.code, &said.signal,
                              said.cause.step) == 3 &&
                           said.code >= 0 && said.code <= 255 && said.signal >= 0 && said.signal <= SIGRTMAX
                     : sscanf(words, "step=%15[a-z_] errno=%4d", said.cause.step, &said.cause.error) == 2 &&
                           said.cause.error > 0 && said.cause.error <= MAX_ERRNO;
    said.told = true;
    outcome = valid ? said : outcome;
}

/* False after the last frame, or one that no guest of Reeve's sends. */
static bool hear(char type, char *payload, size_t length) {
    if (type == 'O' || type == 'E') {
        write_fully(type == 'O' ? STDOUT_FILENO : STDERR_FILENO, payload, length);
    } else if (type == 'R') {
        input_wanted = !input_ended;
    } else if (type == 'L' && !outcome.launched) {
        outcome.launched = input_wanted = true;
        plan_mark("launched", monotonic_ms());
        plan_report("launched", 0);
    } else {
        payload[length] = '\0';
        conclude(type == 'X' ? payload : "");
        return false;
    }
    return true;
}

static bool receive(int stream) {
    ssize_t count = read(stream, news + news_length, sizeof news - 1 - news_length);
    if (count <= 0) {
        return count < 0 && errno == EAGAIN;
    }
    for (news_length += (size_t)count; news_length >= HEADER_BYTES;) {
        uint32_t prefix;
        memcpy(&prefix, news + 1, sizeof prefix);
        size_t length = be32toh(prefix);
        if (length > CHUNK_BYTES || news_length < HEADER_BYTES + length) {
            return length <= CHUNK_BYTES;
        }
        if (!hear(news[0], news + HEADER_BYTES, length)) {
            return false;
        }
        news_length -= HEADER_BYTES + length;
        memmove(news, news + HEADER_BYTES + length, news_length);
    }
    return true;
}

/* The guest's own terminal does the editing and the echo. */
static void pass_keys_through(void) {
    struct termios mode;
    if (tcgetattr(STDIN_FILENO, &mode) == 0) {
        cfmakeraw(&mode);
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    }
}

struct outcome attend(int stream) {
    enum {
        STREAM,
        INPUT,
        SIGNALS,
        WATCHED
    };
    const struct step *command = script_need(&plan, "command", 1);
    orders_length = command->lengths[1];
    orders_capacity = orders_length + ORDERS_BYTES;
    orders = memcpy(allocate(orders_capacity, 1), command->words[1], orders_length);
    sigset_t all;
    sigfillset(&all);
    int signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    fcntl(stream, F_SETFL, O_NONBLOCK);
    pass_keys_through();
    /* Before the launch there is nothing to ask, so a stop just hangs up. */
    while (outcome.launched || !outcome.stopped) {
        struct pollfd ready[WATCHED] = {
            [STREAM] = {stream, orders_length > 0 ? POLLIN | POLLOUT : POLLIN, 0},
            [INPUT] = {input_wanted && orders_length == 0 ? STDIN_FILENO : -1, POLLIN, 0},
            [SIGNALS] = {signals, POLLIN, 0},
        };
        poll(ready, WATCHED, give_up_at == NEVER ? -1 : ms_until(give_up_at));
        for (struct signalfd_siginfo info;
             ready[SIGNALS].revents != 0 && read(signals, &info, sizeof info) > 0;) {
            pass_on(&info);
        }
        if (ready[INPUT].revents != 0) {
            send_input();
        }
        if (orders_length > 0) {
            send_orders(stream);
        }
        if ((ready[STREAM].revents & ~POLLOUT) != 0 && !receive(stream)) {
            break;
        }
        if (monotonic_ms() >= give_up_at) {
            outcome.overdue = true;
            break;
        }
    }
    return outcome;
}

void attend_exit(const struct outcome *outcome_seen) {
    struct outcome end = *outcome_seen;
    if (!end.launched && end.stopped && !end.told) {
        end.signal = SIGTERM;
    } else if (!end.launched) {
        plan_report(end.cause.step, end.told ? end.cause.error : EIO);
    } else {
        plan_report(end.overdue ? "grace" : end.cause.step, 0);
    }
    /* Not one that would stop this process, or it would never end. Others that are pending stay blocked. */
    if (end.signal != 0 && (end.signal < SIGSTOP || end.signal > SIGTTOU)) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, end.signal);
        signal(end.signal, SIG_DFL);
        raise(end.signal);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
    }
    _exit(end.code);
}
