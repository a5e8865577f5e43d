/* A command that someone is attached to. Frames go both ways; see docs/internals/formats.md. */
#include "../common/io.h"
#include "child.h"
#include "members.h"
#include "modes.h"
#include "oom.h"
#include "process.h"
#include "resolver.h"
#include "sandbox.h"

#include <endian.h>
#include <errno.h>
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

/* Bytes on their way to a descriptor that may not take them yet. Nothing here waits, so it can always end. */
struct backlog {
    char bytes[2 * CHUNK_BYTES];
    size_t length;
};

static struct spec spec;
static struct child child;
static struct backlog to_agent, to_child;
static int64_t kill_at = NEVER;
static struct oom oom;
static bool agent_gone, input_owed, grace_expired, sent_kill;

/* A reader that has gone away takes everything. */
static void push(struct backlog *backlog, int fd) {
    ssize_t count = backlog->length == 0 ? 0 : write(fd, backlog->bytes, backlog->length);
    size_t done = count >= 0 ? (size_t)count : errno == EAGAIN ? 0 : backlog->length;
    backlog->length -= done;
    memmove(backlog->bytes, backlog->bytes + done, backlog->length);
}

static void tell(char type, const void *payload, size_t length) {
    uint32_t prefix = htobe32((uint32_t)length);
    char *frame = to_agent.bytes + to_agent.length;
    frame[0] = type;
    memcpy(frame + 1, &prefix, sizeof prefix);
    memcpy(frame + HEADER_BYTES, payload, length);
    to_agent.length += HEADER_BYTES + length;
    push(&to_agent, STDOUT_FILENO);
}

static void flush(void) {
    write_fully(STDOUT_FILENO, to_agent.bytes, to_agent.length);
    to_agent.length = 0;
}

static bool pump(int stream) {
    static char buffer[CHUNK_BYTES];
    ssize_t length = to_agent.length > 0 ? 0 : read(child.output[stream], buffer, sizeof buffer);
    if (length > 0) {
        tell(stream == 0 ? 'O' : 'E', buffer, (size_t)length);
    }
    return length > 0;
}

static void begin_end(void) {
    if (kill_at == NEVER) {
        kill_at = monotonic_ms() + spec.stop_grace_ms;
    }
}

static void take_input(const char *bytes, size_t length) {
    if (length == 0 && !spec.tty) {
        close(child.input);
        child.input = -1;
        return;
    }
    static bool mid_line;
    if (length == 0) {
        bytes = END_OF_TEXT END_OF_TEXT;
        length = mid_line ? 2 : 1; /* the first only passes on an unfinished line */
    }
    mid_line = bytes[length - 1] != '\n';
    to_child.length = length;
    memcpy(to_child.bytes, bytes, length);
    input_owed = true;
}

/* What crun starts in a running container does not lead its group. */
static void interrupt_group(void) {
    pid_t group = getpgid(child.pid);
    kill(group > 1 && group != getpgrp() ? -group : child.pid, SIGINT);
}

/* The agent sends more input only once the last has been taken, so its other frames never queue behind it. */
static void obey(void) {
    static char payload[CHUNK_BYTES + 1];
    char type;
    uint32_t length;
    if (!read_fully(STDIN_FILENO, &type, 1) || !read_fully(STDIN_FILENO, &length, sizeof length) ||
        (length = be32toh(length)) > CHUNK_BYTES || !read_fully(STDIN_FILENO, payload, length)) {
        agent_gone = true;
        begin_end();
        return;
    }
    payload[length] = '\0';
    struct winsize size = {0};
    if (type == 'N') {
        take_input(payload, length);
    } else if (type == 'W' && sscanf(payload, "%hu %hu", &size.ws_col, &size.ws_row) == 2) {
        ioctl(child.output[0], TIOCSWINSZ, &size);
    } else if (type == 'I' && child.pid > 0) {
        interrupt_group();
    } else if (type == 'S' && length == 1 && child.pid > 0) {
        sent_kill |= payload[0] == SIGKILL;
        if (spec.stands_in == NULL) {
            kill(child.pid, payload[0]);
        } else {
            sigqueue(child.pid, RELAYED_SIGNAL, (union sigval){.sival_int = payload[0]});
        }
    } else if (type == 'T') {
        begin_end();
    }
}

static void await_news(int signals) {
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
        WATCHED = RESOLVER + RESOLVER_WATCHED
    };
    bool has_room = to_agent.length == 0;
    struct pollfd ready[WATCHED] = {
        [OUT] = {has_room ? child.output[0] : -1, POLLIN, 0},
        [ERR] = {has_room ? child.output[1] : -1, POLLIN, 0},
        [IN] = {to_child.length > 0 ? child.input : -1, POLLOUT, 0},
        [FROM_AGENT] = {agent_gone ? -1 : STDIN_FILENO, POLLIN, 0},
        [TO_AGENT] = {has_room ? -1 : STDOUT_FILENO, POLLOUT, 0},
        [SIGNALS] = {signals, POLLIN, 0},
        [SERVICE] = {kill_at == NEVER ? sandbox_joined() : -1, POLLIN, 0},
        [MEMORY] = oom.news,
    };
    resolver_watch(ready + RESOLVER);
    poll(ready, WATCHED, kill_at == NEVER ? -1 : MEMBER_SCAN_MS);
    resolver_serve(ready + RESOLVER);
    if (ready[MEMORY].revents != 0) {
        oom_note(&oom);
    }
    if (ready[FROM_AGENT].revents != 0) {
        obey();
    }
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGTERM) {
            begin_end();
        }
    }
    if (ready[SERVICE].revents != 0) {
        begin_end();
    }
}

static void relay(void) {
    static int first; /* the streams take turns, so that a flood on one does not starve the other */
    push(&to_agent, STDOUT_FILENO);
    push(&to_child, child.input);
    if (input_owed && to_child.length == 0 && to_agent.length <= CHUNK_BYTES + HEADER_BYTES) {
        input_owed = false;
        tell('R', "", 0);
    }
    if (pump(first)) {
        first = !first;
    } else {
        pump(!first);
    }
}

static int see_through(int signals) {
    int status = 0;
    while (members_reap(&child.pid, &status)) {
        if (child.pid == 0 && spec.contained) {
            kill_at = 0;
        } else if (child.pid == 0) {
            begin_end();
        }
        if (kill_at != NEVER && monotonic_ms() < kill_at) {
            members_ask(spec.stop_signal);
        } else if (kill_at != NEVER) {
            grace_expired |= child.pid != 0;
            members_kill(NULL);
        }
        await_news(signals);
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

/* A guest's host hears of the launch as it happens. */
static bool launch(struct refusal *refusal) {
    if (!child_start(&spec, &child, refusal) || (spec.contained && !child_launched(&child, refusal))) {
        return false;
    }
    if (spec.contained) {
        tell('L', "", 0);
    }
    return true;
}

static const char *describe(int status) {
    struct refusal cause = child_last_word(&child);
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    int code = signal != 0 ? 128 + signal : WEXITSTATUS(status);
    const char *own = grace_expired                                                    ? "grace"
                      : code == 128 + SIGKILL && !sent_kill && oom_struck_lately(&oom) ? "oom"
                                                                                       : "none";
    return text("code=%d signal=%d cause=%s detail=%d", code, signal, spec.contained ? own : cause.step,
                cause.error);
}

int session(const struct spec *request) {
    spec = *request;
    spec.attached = true;
    int signals = capture_signals();
    members_adopt_orphans();
    fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
    struct refusal refusal = {0};
    oom_watch(&oom, spec.oom_counter);
    bool started = launch(&refusal);
    int status = started ? see_through(signals) : 0;
    const char *outcome = started && (spec.contained || child_launched(&child, &refusal))
                              ? describe(status)
                              : text("step=%s errno=%d", refusal.step, refusal.error);
    tell('X', outcome, strlen(outcome));
    flush();
    return 0;
}
