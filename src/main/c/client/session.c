#include "../common/io.h"
#include "client.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_HEAD_BYTES 4096
#define FRAME_HEADER_BYTES 5
#define INPUT_BYTES (128 << 10)
#define OVER_SSH "REEVE_SSH_SESSION"
#define ACCEPTED "HTTP/1.1 200 "

static int response_timeout_ms;
static bool attached;

struct message {
    char *bytes;
    size_t length;
    FILE *stream;
};

static void begin_message(struct message *message) {
    message->stream = open_memstream(&message->bytes, &message->length);
    if (message->stream == NULL) {
        die("out of memory");
    }
}

/* Each frame travels as one chunk of the request's body. */
static void add_bytes(struct message *message, char type, const char *payload, size_t length) {
    uint32_t prefix = htobe32((uint32_t)length);
    fprintf(message->stream, "%zx\r\n%c", FRAME_HEADER_BYTES + length, type);
    fwrite(&prefix, sizeof prefix, 1, message->stream);
    fwrite(payload, 1, length, message->stream);
    fputs("\r\n", message->stream);
}

static void add_frame(struct message *message, char type, const char *payload) {
    add_bytes(message, type, payload, strlen(payload));
}

static bool ready_in_time(int agent, short event) {
    struct pollfd ready = {agent, event, 0};
    return poll(&ready, 1, response_timeout_ms) == 1;
}

static bool send_message(struct message *message, int agent) {
    if (fclose(message->stream) != 0) {
        die("out of memory");
    }
    size_t done = 0;
    signals_block(true);
    while (done < message->length && ready_in_time(agent, POLLOUT)) {
        ssize_t count = send(agent, message->bytes + done, message->length - done, MSG_NOSIGNAL);
        if (count < 0) {
            break;
        }
        done += (size_t)count;
    }
    signals_block(false);
    free(message->bytes);
    return done == message->length;
}

static bool send_frame(int agent, char type, const char *payload) {
    struct message message;
    begin_message(&message);
    add_frame(&message, type, payload);
    return send_message(&message, agent);
}

static bool send_request(int agent, const char *build, char **arguments) {
    struct message message;
    begin_message(&message);
    fputs("POST /v1/cli HTTP/1.1\r\nHost: reeve\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n",
          message.stream);
    add_frame(&message, 'B', build);
    const char *directory = getcwd(NULL, 0);
    if (directory == NULL) {
        fail("io_error", text("cannot read the current directory: %s", strerror(errno)));
    }
    add_frame(&message, 'D', directory);
    for (char **argument = arguments; *argument != NULL; argument++) {
        add_frame(&message, 'A', *argument);
    }
    for (char **variable = environ; *variable != NULL; variable++) {
        add_frame(&message, 'V', *variable);
    }
    add_frame(&message, 'T', text("%d %d %s", isatty(STDOUT_FILENO), isatty(STDERR_FILENO), terminal_size()));
    add_frame(&message, 'S', isatty(STDIN_FILENO) ? "1" : "0");
    return send_message(&message, agent);
}

static bool accepted(int agent) {
    char head[MAX_HEAD_BYTES];
    for (size_t length = 0; length < sizeof head;) {
        if (!ready_in_time(agent, POLLIN) || read(agent, head + length++, 1) != 1) {
            return false;
        }
        if (length >= 4 && memcmp(head + length - 4, "\r\n\r\n", 4) == 0) {
            return length >= strlen(ACCEPTED) && memcmp(head, ACCEPTED, strlen(ACCEPTED)) == 0;
        }
    }
    return false;
}

static _Noreturn void exit_agent_lost(void) {
    if (getenv(REPEATABLE) != NULL) {
        _exit(AGENT_LOST);
    }
    if (attached) {
        fail("connection_lost", "the agent went away, which ended the command. Services keep running");
    }
    fail("connection_lost",
         "the agent went away during this command. Services keep running, and a change that it had accepted "
         "is carried out by the next agent: see `reeve status`");
}

static void copy(int agent, int target, size_t length) {
    static char buffer[64 << 10];
    while (length > 0) {
        size_t chunk = length < sizeof buffer ? length : sizeof buffer;
        if (!read_fully(agent, buffer, chunk)) {
            exit_agent_lost();
        }
        if (target >= 0 && write_fully(target, buffer, chunk) != chunk) {
            die("cannot write the output");
        }
        if (target == STDOUT_FILENO) {
            output_mid_line = buffer[chunk - 1] != '\n';
        }
        length -= chunk;
    }
}

static int open_signalfd(const sigset_t *signals) {
    int fd = signalfd(-1, signals, SFD_CLOEXEC);
    if (fd < 0) {
        die("signalfd");
    }
    sigprocmask(SIG_BLOCK, signals, NULL);
    return fd;
}

/* Sends the first interrupt to the command. A second one terminates this process. */
static int capture_interrupts(sigset_t *interrupts) {
    sigemptyset(interrupts);
    sigaddset(interrupts, SIGINT);
    sigaddset(interrupts, SIGTERM);
    sigaddset(interrupts, SIGHUP);
    return open_signalfd(interrupts);
}

/* Sends every SIGINT and window resize to the attached command. */
static int capture_terminal_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGWINCH);
    return open_signalfd(&signals);
}

/* A read error is treated as the end of input. */
static void send_input(int agent) {
    static char buffer[INPUT_BYTES];
    ssize_t length = read(STDIN_FILENO, buffer, sizeof buffer);
    struct message message;
    begin_message(&message);
    add_bytes(&message, 'N', buffer, length < 0 ? 0 : (size_t)length);
    send_message(&message, agent);
}

static int relay_frames(int agent) {
    enum {
        AGENT,
        INTERRUPTS,
        TERMINAL,
        INPUT,
        OUTPUT,
        FD_COUNT
    };
    sigset_t interrupts;
    struct pollfd ready[FD_COUNT] = {
        {agent, POLLIN, 0}, {-1, POLLIN, 0}, {-1, POLLIN, 0}, {-1, POLLIN, 0}, {-1, 0, 0}};
    response_timeout_ms = -1;
    for (;;) {
        struct signalfd_siginfo info;
        if (poll(ready, FD_COUNT, -1) <= 0) {
            continue;
        }
        if (ready[INTERRUPTS].revents != 0 && read_fully(ready[INTERRUPTS].fd, &info, sizeof info)) {
            ready[INTERRUPTS].fd = -1;
            sigprocmask(SIG_UNBLOCK, &interrupts, NULL);
            send_frame(agent, 'I', "");
        }
        if (ready[TERMINAL].revents != 0 && read_fully(ready[TERMINAL].fd, &info, sizeof info)) {
            send_frame(agent, info.ssi_signo == SIGINT ? 'I' : 'W', terminal_size());
        }
        if (ready[OUTPUT].revents != 0) {
            terminal_restore();
            return 128 + SIGHUP;
        }
        if (ready[INPUT].revents != 0) {
            ready[INPUT].fd = -1;
            send_input(agent);
        }
        if (ready[AGENT].revents == 0) {
            continue;
        }
        unsigned char type;
        uint32_t length;
        if (!read_fully(agent, &type, 1) || !read_fully(agent, &length, sizeof length)) {
            exit_agent_lost();
        }
        switch (type) {
        case 'X':
            terminal_restore();
            return read_fully(agent, &type, 1) ? type : 1;
        case 'J':
            return RUN_IN_JVM;
        case 'I':
            ready[INTERRUPTS].fd = capture_interrupts(&interrupts);
            break;
        case 'K':
            attached = true;
            ready[TERMINAL].fd = capture_terminal_signals();
            signals_forward_to(agent);
            /* Without a terminal, sshd reports a lost connection only by closing the streams. */
            ready[OUTPUT].fd = getenv(OVER_SSH) != NULL ? STDOUT_FILENO : -1;
            break;
        case 'R':
            ready[INPUT].fd = STDIN_FILENO;
            break;
        case 'M':
            terminal_make_raw();
            break;
        case 'C':
            terminal_restore();
            break;
        }
        copy(agent, type == 'O' ? STDOUT_FILENO : type == 'E' ? STDERR_FILENO : -1, be32toh(length));
    }
}

/* The command starts only on the 'G' frame, which is sent after the agent has responded. A frozen agent that
 * resumes after this client timed out therefore never runs the command a second time. */
int session_run(int agent, const char *build, char **arguments, int timeout_ms) {
    response_timeout_ms = timeout_ms;
    if (!send_request(agent, build, arguments) || !accepted(agent) || !send_frame(agent, 'G', "")) {
        return RUN_IN_JVM;
    }
    return relay_frames(agent);
}
