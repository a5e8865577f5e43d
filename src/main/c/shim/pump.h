/* Carries output from a run's pipes to its log. */
#ifndef REEVE_PUMP_H
#define REEVE_PUMP_H

#include "log.h"

enum pipe_size {
    PIPE_USUAL,
    PIPE_WIDENED,
    PIPE_REFUSED_WIDENING
};

/* Starts out zeroed. */
struct pump {
    enum pipe_size size;
    int relay[2]; /* a pipe of the shim's own, once the run's is widened; empty between calls */
};

/* Takes one helping from `pipe`, and does not wait for it. False if there was none. */
bool pump_once(struct pump *pump, int pipe, struct log *log, enum span_kind stream);

#endif
