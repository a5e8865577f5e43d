#include "pump.h"

#include <fcntl.h>
#include <unistd.h>

#define HELPING_BYTES (128 << 10)
#define DEFAULT_PIPE_BYTES (64 << 10)
#define BUSY_PIPE_BYTES (1 << 20)
#define FLOOD_BYTES 4096
#define FLOOD_PAUSE_US 200 /* too short for a writer to fill a busy pipe */

static char buffer[HELPING_BYTES];

/* Pipe memory is rationed per user, so only a service that fills its pipe gets more. */
static enum pipe_size widen(struct pump *pump, int pipe) {
    if (fcntl(pipe, F_SETPIPE_SZ, BUSY_PIPE_BYTES) < 0 || pipe2(pump->relay, O_CLOEXEC | O_NONBLOCK) != 0) {
        return PIPE_REFUSED_WIDENING;
    }
    /* Pages may be partly filled. If this is refused, helpings are only smaller. */
    fcntl(pump->relay[1], F_SETPIPE_SZ, 2 * HELPING_BYTES);
    return PIPE_WIDENED;
}

static ssize_t copy(int pipe, struct log *log, enum span_kind stream) {
    ssize_t length = read(pipe, buffer, sizeof buffer);
    if (length > 0) {
        log_write(log, stream, buffer, (size_t)length);
    }
    return length;
}

/* A splice straight into the file would lock the service out of its pipe while the kernel copies. */
static ssize_t relay(struct pump *pump, int pipe, struct log *log, enum span_kind stream) {
    ssize_t length = splice(pipe, NULL, pump->relay[1], NULL, HELPING_BYTES, SPLICE_F_NONBLOCK);
    if (length <= 0) {
        return copy(pipe, log, stream);
    }
    if (log_splice(log, stream, pump->relay[0], (size_t)length) < (size_t)length) {
        while (copy(pump->relay[0], log, stream) > 0) {
        }
    }
    return length;
}

bool pump_once(struct pump *pump, int pipe, struct log *log, enum span_kind stream) {
    ssize_t length = pump->size == PIPE_WIDENED ? relay(pump, pipe, log, stream) : copy(pipe, log, stream);
    if (length >= DEFAULT_PIPE_BYTES && pump->size == PIPE_USUAL) {
        pump->size = widen(pump, pipe);
    }
    /* Letting a flood gather spares both sides a wake-up, and the log a write, for each of its blocks. */
    if (pump->size == PIPE_WIDENED && length >= FLOOD_BYTES && length < HELPING_BYTES) {
        usleep(FLOOD_PAUSE_US);
    }
    return length > 0;
}
