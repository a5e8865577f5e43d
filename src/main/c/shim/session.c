/* Runs a command that a client is attached to. See docs/internals/formats.md for the frames. */
#include "../common/io.h"
#include "../common/process.h"
#include "child.h"
#include "modes.h"
#include "oom.h"
#include "process_tree.h"
#include "resolver.h"
#include "sandbox.h"

#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHUNK_BYTES (32 << 10)
#define HEADER_BYTES 5
#define MAX_FINAL_READS 64 /* more than a pipe holds; bounds a writer outside the session */
#define END_OF_TEXT "\4"

/* Bytes waiting to be written. Writes never block, so the session can always be stopped. */
struct buffer {
    char bytes[2 * CHUNK_BYTES];
    size_t length;
};

static struct spec spec;
static struct child child;
static struct buffer to_agent, to_child;
static int64_t kill_at = NEVER;
static struct oom oom;
static bool agent_gone, input_ack_pending, grace_expired, sent_kill;

static void write_buffer(struct buffer *buffer, int fd) {
    buffer->length = write_pending(fd, buffer->bytes, buffer->length);
}

static void send_frame(char type, const void *payload, size_t length) {
    uint32_t prefix = htobe32((uint32_t)length);
    char *frame = to_agent.bytes + to_agent.length;
    frame[0] = type;
    memcpy(frame + 1, &prefix, sizeof prefix);
    memcpy(frame + HEADER_BYTES, payload, length);
    to_agent.length += HEADER_BYTES + length;
    write_buffer(&to_agent, STDOUT_FILENO);
}

static void flush(void) {
    write_fully(STDOUT_FILENO, to_agent.bytes, to_agent.length);
    to_agent.length = 0;
}

static bool pump(int stream) {
    static char buffer[CHUNK_BYTES];
    ssize_t length = to_agent.length > 0 ? 0 : read(child.output[stream], buffer, sizeof buffer);
    if (length > 0) {
        send_frame(stream == 0 ? 'O' : 'E', buffer, (size_t)length);
    }
    return length > 0;
}

static void begin_stop(void) {
    if (kill_at == NEVER) {
        kill_at = monotonic_ms() + spec.stop_grace_ms;
    }
}

static void queue_input(const char *bytes, size_t length) {
    if (length == 0 && !spec.tty) {
        close(child.input);
        child.input = -1;
        return;
    }
    static bool mid_line;
    if (length == 0) {
        bytes = END_OF_TEXT END_OF_TEXT;
        length = mid_line ? 2 : 1; /* the first only flushes an unfinished line */
    }
    mid_line = bytes[length - 1] != '\n';
    to_child.length = length;
    memcpy(to_child.bytes, bytes, length);
    input_ack_pending = true;
}

/* A process that crun starts in a running container is not its group's leader. */
static void interrupt_group(void) {
    pid_t group = getpgid(child.pid);
    kill(group > 1 && group != getpgrp() ? -group : child.pid, SIGINT);
}

/* The agent sends more input only after the last was consumed, so control frames never queue behind input. */
static void read_frame(void) {
    static char payload[CHUNK_BYTES + 1];
    char type;
    uint32_t length;
    if (!read_fully(STDIN_FILENO, &type, 1) || !read_fully(STDIN_FILENO, &length, sizeof length) ||
        (length = be32toh(length)) > CHUNK_BYTES || !read_fully(STDIN_FILENO, payload, length)) {
        agent_gone = true;
        begin_stop();
        return;
    }
    payload[length] = '\0';
    struct winsize size = {0};
    if (type == 'N') {
        queue_input(payload, length);
    } else if (type == 'W' && sscanf(payload, "%hu %hu", &size.ws_col, &size.ws_row) == 2) {
        ioctl(child.output[0], TIOCSWINSZ, &size);
    } else if (type == 'I' && child.pid > 0) {
        interrupt_group();
    } else if (type == 'S' && length == 1 && child.pid > 0) {
        sent_kill |= payload[0] == SIGKILL;
        child_signal(&spec, &child, payload[0]);
    } else if (type == 'T') {
        begin_stop();
    }
}

static void await_events(int signals) {
    enum {
        OUT,
        ERR,
        IN,
        FROM_AGENT,
        TO_AGENT,
        SIGNALS,
        SERVICE,
        MEMORY,
        RESOLVER,
        FD_COUNT = RESOLVER + RESOLVER_FDS
    };
    bool has_room = to_agent.length == 0;
    struct pollfd ready[FD_COUNT] = {
        [OUT] = {has_room ? child.output[0] : -1, POLLIN, 0},
        [ERR] = {has_room ? child.output[1] : -1, POLLIN, 0},
        [IN] = {to_child.length > 0 ? child.input : -1, POLLOUT, 0},
        [FROM_AGENT] = {agent_gone ? -1 : STDIN_FILENO, POLLIN, 0},
        [TO_AGENT] = {has_room ? -1 : STDOUT_FILENO, POLLOUT, 0},
        [SIGNALS] = {signals, POLLIN, 0},
        [SERVICE] = {kill_at == NEVER ? sandbox_joined_pidfd() : -1, POLLIN, 0},
        [MEMORY] = oom.event,
    };
    resolver_watch(ready + RESOLVER);
    poll(ready, FD_COUNT, kill_at == NEVER ? -1 : CHILD_SCAN_MS);
    resolver_serve(ready + RESOLVER);
    if (ready[MEMORY].revents != 0) {
        oom_handle_event(&oom);
    }
    if (ready[FROM_AGENT].revents != 0) {
        read_frame();
    }
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGTERM) {
            begin_stop();
        }
    }
    if (ready[SERVICE].revents != 0) {
        begin_stop();
    }
}

static void relay(void) {
    static int first; /* round robin, so that a busy stream cannot starve the other */
    write_buffer(&to_agent, STDOUT_FILENO);
    write_buffer(&to_child, child.input);
    if (input_ack_pending && to_child.length == 0 && to_agent.length <= CHUNK_BYTES + HEADER_BYTES) {
        input_ack_pending = false;
        send_frame('R', "", 0);
    }
    if (pump(first)) {
        first = !first;
    } else {
        pump(!first);
    }
}

static int run_until_exit(int signals) {
    int status = 0;
    while (tree_reap(&child.pid, &status)) {
        if (child.pid == 0 && spec.in_guest) {
            kill_at = 0;
        } else if (child.pid == 0) {
            begin_stop();
        }
        if (kill_at != NEVER && monotonic_ms() < kill_at) {
            tree_signal(spec.stop_signal);
        } else if (kill_at != NEVER) {
            grace_expired |= child.pid != 0;
            tree_kill(NULL);
        }
        await_events(signals);
        relay();
    }
    for (int stream = 0; stream < 2; stream++) {
        flush();
        for (int reads = 0; reads < MAX_FINAL_READS && pump(stream); reads++) {
            flush();
        }
    }
    return status;
}

/* In a guest, this waits for exec, so that the host is notified of the launch immediately. */
static bool launch(struct failure *failure) {
    if (!child_start(&spec, &child, failure) || (spec.in_guest && !child_launched(&child, failure))) {
        return false;
    }
    if (spec.in_guest) {
        send_frame('L', "", 0);
    }
    return true;
}

static const char *format_exit(int status) {
    struct failure cause = child_exit_cause(&child);
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    int code = exit_code(status);
    const char *guest_cause = grace_expired                                                      ? "grace"
                              : code == 128 + SIGKILL && !sent_kill && oom_killed_recently(&oom) ? "oom"
                                                                                                 : "none";
    return text("code=%d signal=%d cause=%s detail=%d", code, signal,
                spec.in_guest ? guest_cause : cause.step, cause.error);
}

int session(const struct spec *request) {
    spec = *request;
    spec.attached = true;
    int signals = capture_signals();
    tree_become_subreaper();
    fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
    struct failure failure = {0};
    oom_watch(&oom, spec.oom_counter);
    bool started = launch(&failure);
    int status = started ? run_until_exit(signals) : 0;
    const char *outcome = started && (spec.in_guest || child_launched(&child, &failure))
                              ? format_exit(status)
                              : text("step=%s errno=%d", failure.step, failure.error);
    send_frame('X', outcome, strlen(outcome));
    flush();
    return 0;
}
