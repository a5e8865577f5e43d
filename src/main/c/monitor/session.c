#include "session.h"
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
#include <unistd.h>

#define CHUNK_BYTES (32 << 10)
#define HEADER_BYTES 5
#define OUTBOX_BYTES (2 * CHUNK_BYTES)
#define MAX_ERRNO 4095

static struct outcome outcome = {.code = 1, .cause.step = "guest"};
static char *outbox;
static size_t outbox_length, outbox_capacity;
static char inbox[HEADER_BYTES + CHUNK_BYTES + 1];
static size_t inbox_length;
static bool input_wanted, input_ended;
static int64_t stop_deadline = NEVER;

/* Drops the frame if the buffer is full, which happens only if the guest is not reading. */
static void queue_frame(char type, const void *payload, size_t length) {
    uint32_t prefix = htobe32((uint32_t)length);
    if (outbox_length + HEADER_BYTES + length <= outbox_capacity) {
        outbox[outbox_length] = type;
        memcpy(outbox + outbox_length + 1, &prefix, sizeof prefix);
        memcpy(outbox + outbox_length + HEADER_BYTES, payload, length);
        outbox_length += HEADER_BYTES + length;
    }
}

static void send_input(void) {
    static char chunk[CHUNK_BYTES];
    ssize_t length = read(STDIN_FILENO, chunk, sizeof chunk);
    input_wanted = false;
    input_ended = length <= 0;
    queue_frame('N', chunk, length < 0 ? 0 : (size_t)length);
}

static void set_stop_deadline(const char *verb) {
    const struct step *timeout = script_find(&plan, verb, 1);
    int64_t deadline = timeout == NULL ? NEVER : monotonic_ms() + (int64_t)step_number(timeout, 1);
    stop_deadline = deadline < stop_deadline ? deadline : stop_deadline;
}

/* SIGURG also requests a stop. It can be sent to all of a run's processes, because the VMM ignores it. */
static void forward_signal(const struct signalfd_siginfo *info) {
    int number = (int)info->ssi_signo;
    struct winsize size;
    char payload[32];
    if ((number == SIGTERM || number == SIGURG) && !outcome.stopped) {
        outcome.stopped = true;
        set_stop_deadline("stop_ms");
        queue_frame('T', "", 0);
    } else if (number == SIGWINCH && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0) {
        queue_frame('W', payload,
                    (size_t)snprintf(payload, sizeof payload, "%hu %hu", size.ws_col, size.ws_row));
    } else if (number == SIGINT) {
        queue_frame('I', "", 0);
    } else if (number == RELAYED_SIGNAL) {
        queue_frame('S', &(char){(char)info->ssi_int}, 1);
        if (info->ssi_int == SIGKILL) {
            set_stop_deadline("kill_ms");
        }
    } else if (number == SIGHUP || number == SIGQUIT || number == SIGUSR1 || number == SIGUSR2) {
        queue_frame('S', &(char){(char)number}, 1);
    }
}

static void parse_outcome(const char *payload) {
    struct outcome parsed = outcome;
    bool valid =
        outcome.launched
            ? sscanf(payload, "code=%3d signal=%2d cause=%15[a-z]", &parsed.code, &parsed.signal,
                     parsed.cause.step) == 3 &&
                  parsed.code >= 0 && parsed.code <= 255 && parsed.signal >= 0 && parsed.signal <= SIGRTMAX
            : sscanf(payload, "step=%15[a-z_] errno=%4d", parsed.cause.step, &parsed.cause.error) == 2 &&
                  parsed.cause.error > 0 && parsed.cause.error <= MAX_ERRNO;
    parsed.reported = true;
    outcome = valid ? parsed : outcome;
}

/* Returns false after the exit frame or an invalid frame. */
static bool handle_frame(char type, char *payload, size_t length) {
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
        parse_outcome(type == 'X' ? payload : "");
        return false;
    }
    return true;
}

static bool receive(int stream) {
    ssize_t count = read(stream, inbox + inbox_length, sizeof inbox - 1 - inbox_length);
    if (count <= 0) {
        return count < 0 && errno == EAGAIN;
    }
    for (inbox_length += (size_t)count; inbox_length >= HEADER_BYTES;) {
        uint32_t prefix;
        memcpy(&prefix, inbox + 1, sizeof prefix);
        size_t length = be32toh(prefix);
        if (length > CHUNK_BYTES || inbox_length < HEADER_BYTES + length) {
            return length <= CHUNK_BYTES;
        }
        if (!handle_frame(inbox[0], inbox + HEADER_BYTES, length)) {
            return false;
        }
        inbox_length -= HEADER_BYTES + length;
        memmove(inbox, inbox + HEADER_BYTES + length, inbox_length);
    }
    return true;
}

struct outcome session_relay(int stream) {
    enum {
        STREAM,
        INPUT,
        SIGNALS,
        FD_COUNT
    };
    const struct step *command = script_require(&plan, "command", 1);
    outbox_length = command->lengths[1];
    outbox_capacity = outbox_length + OUTBOX_BYTES;
    outbox = memcpy(allocate(outbox_capacity, 1), command->args[1], outbox_length);
    sigset_t all;
    sigfillset(&all);
    int signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    fcntl(stream, F_SETFL, O_NONBLOCK);
    /* Before the launch there is no process to signal, so a stop just disconnects. */
    while (outcome.launched || !outcome.stopped) {
        struct pollfd ready[FD_COUNT] = {
            [STREAM] = {stream, outbox_length > 0 ? POLLIN | POLLOUT : POLLIN, 0},
            [INPUT] = {input_wanted && outbox_length == 0 ? STDIN_FILENO : -1, POLLIN, 0},
            [SIGNALS] = {signals, POLLIN, 0},
        };
        poll(ready, FD_COUNT, stop_deadline == NEVER ? -1 : ms_until(stop_deadline));
        for (struct signalfd_siginfo info;
             ready[SIGNALS].revents != 0 && read(signals, &info, sizeof info) > 0;) {
            forward_signal(&info);
        }
        if (ready[INPUT].revents != 0) {
            send_input();
        }
        outbox_length = write_pending(stream, outbox, outbox_length);
        if ((ready[STREAM].revents & ~POLLOUT) != 0 && !receive(stream)) {
            break;
        }
        if (monotonic_ms() >= stop_deadline) {
            outcome.timed_out = true;
            break;
        }
    }
    return outcome;
}

void session_exit(const struct outcome *result) {
    struct outcome end = *result;
    if (!end.launched && end.stopped && !end.reported) {
        end.signal = SIGTERM;
    } else if (!end.launched) {
        plan_report(end.cause.step, end.reported ? end.cause.error : EIO);
    } else {
        plan_report(end.timed_out ? "grace" : end.cause.step, 0);
    }
    /* Re-raises the guest's signal, except a stop signal, which would suspend this process forever. Other
     * pending signals stay blocked. */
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
