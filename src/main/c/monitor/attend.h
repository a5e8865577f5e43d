/* The host's end of a session in a guest. It joins that to this process's own streams and signals. */
#ifndef REEVE_ATTEND_H
#define REEVE_ATTEND_H

#include "../common/report.h"

#include <stdbool.h>

struct outcome {
    bool launched;
    bool told;    /* whether the guest said how it ended */
    bool stopped; /* whether that was asked for */
    bool overdue; /* whether the guest outlasted the time for a stop */
    int code, signal;
    struct refusal cause; /* or why it was not launched */
};

/* Runs the plan's command over a stream. */
struct outcome attend(int stream);

/* Tells the shim, and ends as the guest's process did. */
_Noreturn void attend_exit(const struct outcome *outcome);

#endif
