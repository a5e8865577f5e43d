/* One run of a service, from its launch until the last of its processes is gone. */
#include "../common/io.h"
#include "control.h"
#include "launcher.h"
#include "log.h"
#include "members.h"
#include "modes.h"
#include "oom.h"
#include "process.h"
#include "record.h"
#include "resolver.h"
#include "sandbox.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define READ_BYTES (128 << 10)
#define DEFAULT_PIPE_BYTES (64 << 10)
#define BUSY_PIPE_BYTES (1 << 20)
#define FLOOD_BYTES 4096
#define FLOOD_PAUSE_US 200 /* too short for a writer to fill a busy pipe */
#define MAX_FINAL_READS 64 /* more than a pipe holds; bounds a writer outside the run */
#define LOSS_REPORT_MS 1000

enum pipe_size {
    PIPE_USUAL,
    PIPE_WIDENED,
    PIPE_REFUSED_WIDENING
};

struct run {
    struct spec spec;
    struct record record;
    struct control control;
    struct child child;
    struct log log;
    struct oom oom;
    int signals;
    int launcher; /* starts a keeper if the agent and its own are both gone; -1 if this shim cannot */
    enum pipe_size pipes[2];
    int64_t kill_at;        /* NEVER until a stop begins */
    int64_t report_loss_at; /* NEVER unless lost output awaits its report */
    bool sent_kill;
    bool collected;
};

static bool publish(struct run *run) {
    char line[RECORD_BYTES];
    run->record.lost = run->log.lost;
    run->report_loss_at = NEVER;
    record_format(&run->record, line);
    bool written = record_write(&run->record, line);
    control_send(&run->control, line, sizeof line);
    return written;
}

/* It copies. Splicing would garble a writer that uses vmsplice(), and cannot append to a truncated log. */
static bool pump(struct run *run, int stream) {
    static char buffer[READ_BYTES];
    int fd = run->child.output[stream];
    ssize_t length = fd < 0 ? 0 : read(fd, buffer, sizeof buffer);
    if (length <= 0) {
        return false;
    }
    /* Pipe memory is rationed per user, so only a service that fills its pipe gets a larger one. */
    if (length >= DEFAULT_PIPE_BYTES && run->pipes[stream] == PIPE_USUAL) {
        run->pipes[stream] =
            fcntl(fd, F_SETPIPE_SZ, BUSY_PIPE_BYTES) > 0 ? PIPE_WIDENED : PIPE_REFUSED_WIDENING;
    }
    log_write(&run->log, stream == 0 ? SPAN_STDOUT : SPAN_STDERR, buffer, (size_t)length);
    if (run->log.lost != run->record.lost && run->report_loss_at == NEVER) {
        run->report_loss_at = monotonic_ms() + LOSS_REPORT_MS;
    }
    /* Letting a flood gather spares both sides a wake-up, and the log a write, for each of its blocks. */
    if (run->pipes[stream] == PIPE_WIDENED && length >= FLOOD_BYTES && length < READ_BYTES) {
        usleep(FLOOD_PAUSE_US);
    }
    return true;
}

static void drain(struct run *run) {
    for (int stream = 0; stream < 2; stream++) {
        for (int reads = 0; reads < MAX_FINAL_READS && pump(run, stream); reads++) {
        }
    }
}

static void begin_stop(struct run *run) {
    if (run->kill_at == NEVER) {
        run->kill_at = monotonic_ms() + run->spec.stop_grace_ms;
    }
}

static void request_stop(struct run *run) {
    if (run->kill_at == NEVER && run->child.pid > 0) {
        run->record.stop_requested = true;
        begin_stop(run);
        publish(run);
        if (run->spec.stop_as_group) {
            members_ask_group(run->child.pid, run->spec.stop_signal);
        }
    }
}

static void continue_stop(struct run *run) {
    if (monotonic_ms() < run->kill_at) {
        members_ask(run->spec.stop_signal);
    } else {
        run->record.grace_expired = true;
        members_kill(run->spec.cgroups[0]);
    }
}

static void serve_agent(struct run *run) {
    for (struct order order; control_receive(&run->control, &order);) {
        if (order.kind == ORDER_STOP) {
            request_stop(run);
        } else if (order.kind == ORDER_SIGNAL && run->child.pid > 0) {
            run->sent_kill |= order.argument == SIGKILL;
            if (run->spec.stands_in == NULL) {
                kill(run->child.pid, order.argument);
            } else {
                sigqueue(run->child.pid, RELAYED_SIGNAL, (union sigval){.sival_int = order.argument});
            }
        } else if (order.kind == ORDER_COLLECTED) {
            run->collected = true;
        }
    }
    if (control_accept(&run->control)) {
        publish(run);
    }
}

static void serve_launcher(const struct run *run) {
    pid_t peer;
    int connection = launcher_accept(run->launcher, &peer);
    if (connection >= 0) {
        launcher_serve(connection);
    }
}

static void note_launch(struct run *run) {
    if (child_launched(&run->child, &run->record.refusal)) {
        run->record.phase = "running";
        publish(run);
    }
}

/* False once every member is gone. */
static bool reap(struct run *run) {
    for (struct signalfd_siginfo info; read(run->signals, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGTERM) {
            request_stop(run);
        }
    }
    int status = 0;
    bool was_alive = run->child.pid > 0;
    bool members_left = members_reap(&run->child.pid, &status);
    if (was_alive && run->child.pid == 0) {
        if (run->child.launch >= 0) {
            note_launch(run);
        }
        run->record.phase = "exited";
        run->record.ended_ms = monotonic_ms();
        run->record.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        run->record.code = exit_code(status);
        if (run->spec.stands_in != NULL && strcmp(run->record.cause.step, "none") == 0) {
            run->record.cause = child_last_word(&run->child);
        }
        run->record.out_of_memory = !run->sent_kill && oom_struck_lately(&run->oom);
        begin_stop(run);
        if (members_left) {
            drain(run); /* whoever hears of the exit will look for the last lines */
            publish(run);
        }
    }
    return members_left;
}

/* Its network will never work again. However it exits, that is a failure, so a run in the new network
 * follows. */
static void end_with_network(struct run *run) {
    run->record.cause = (struct refusal){.step = "network"};
    begin_stop(run);
}

static int timeout_ms(const struct run *run) {
    if (run->kill_at != NEVER) {
        return MEMBER_SCAN_MS;
    }
    return run->report_loss_at == NEVER ? -1 : ms_until(run->report_loss_at);
}

static void watch(struct run *run) {
    enum {
        OUT,
        ERR,
        LAUNCH,
        LISTENER,
        AGENT,
        SIGNALS,
        MEMORY,
        NETWORK,
        LAUNCHER,
        RESOLVER,
        WATCHED = RESOLVER + RESOLVER_WATCHED
    };
    for (;;) {
        struct pollfd ready[WATCHED] = {
            [OUT] = {run->child.output[0], POLLIN, 0},
            [ERR] = {run->child.output[1], POLLIN, 0},
            [LAUNCH] = {run->child.launch, POLLIN, 0},
            [LISTENER] = {run->control.listener, POLLIN, 0},
            [AGENT] = {run->control.agent, POLLIN, 0},
            [SIGNALS] = {run->signals, POLLIN, 0},
            [MEMORY] = run->oom.news,
            [NETWORK] = {run->kill_at == NEVER ? sandbox_joined() : -1, POLLIN, 0},
            [LAUNCHER] = {run->launcher, POLLIN, 0},
        };
        resolver_watch(ready + RESOLVER);
        poll(ready, WATCHED, timeout_ms(run));
        resolver_serve(ready + RESOLVER);
        if (ready[MEMORY].revents != 0) {
            oom_note(&run->oom);
        }
        if (ready[NETWORK].revents != 0) {
            end_with_network(run);
        }
        if (ready[LAUNCH].revents != 0) {
            note_launch(run);
        }
        for (int stream = OUT; stream <= ERR; stream++) {
            if (ready[stream].revents != 0) {
                pump(run, stream);
            }
        }
        if (ready[SIGNALS].revents != 0 && !reap(run)) {
            return;
        }
        if ((ready[LISTENER].revents | ready[AGENT].revents) != 0) {
            serve_agent(run);
        }
        if (ready[LAUNCHER].revents != 0) {
            serve_launcher(run);
        }
        if (run->kill_at != NEVER) {
            continue_stop(run);
        }
        if (run->report_loss_at != NEVER && monotonic_ms() >= run->report_loss_at) {
            publish(run);
        }
    }
}

/* An exit must reach the disk or an agent. The shim stays until it has. */
static void finish(struct run *run) {
    log_close(&run->log);
    run->record.phase = "ended";
    bool written = publish(run);
    if (written && run->record.code != 0 && !run->record.stop_requested && run->control.agent >= 0) {
        /* The agent has been told and a reboot forgets failures, so the next run need not wait. */
        record_release(&run->record);
        control_close(&run->control);
        fdatasync(run->record.fd);
        return;
    }
    if (written && fdatasync(run->record.fd) == 0) {
        return;
    }
    while (!run->collected) {
        struct pollfd ready[] = {{run->control.listener, POLLIN, 0}, {run->control.agent, POLLIN, 0}};
        poll(ready, 2, -1);
        serve_agent(run);
    }
}

static void prepare(struct run *run) {
    run->signals = capture_signals();
    members_adopt_orphans();
    int folder = open(run->spec.instance_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || setsid() < 0) {
        die("cannot open %s", run->spec.instance_dir);
    }
    record_claim(&run->record, folder, run->spec.token);
    control_listen(&run->control, folder);
    close(folder);
    silence_standard_streams();
}

static void see_through(struct run *run) {
    log_open(&run->log, &run->spec);
    oom_watch(&run->oom, run->spec.oom_counter);
    run->record.began_ms = monotonic_ms();
    if (child_start(&run->spec, &run->child, &run->record.refusal)) {
        run->record.pid = run->child.pid;
        run->record.start_ticks = start_ticks(run->child.pid);
        if (!sandbox_changes_shim(&run->spec)) {
            run->launcher = launcher_listen(text("%s/launcher", run->spec.instance_dir));
        }
        watch(run);
        if (run->launcher >= 0) {
            close(run->launcher);
        }
        drain(run);
    }
    finish(run);
}

void supervise(const struct spec *spec, int listening) {
    struct run run = {.spec = *spec, .launcher = -1, .kill_at = NEVER, .report_loss_at = NEVER};
    prepare(&run);
    write_fully(listening, "+", 1);
    close(listening);
    see_through(&run);
}
