/* The host's end of a session in a guest. It connects the session to this process's streams and signals. */
#pragma once

#include "../common/report.h"

#include <stdbool.h>

struct outcome {
    bool launched;
    bool reported;  /* the guest reported how the process ended */
    bool stopped;   /* a stop was requested */
    bool timed_out; /* the guest exceeded the stop timeout */
    int code, signal;
    struct failure cause; /* of the exit, or of the failed launch */
};

/* Runs the plan's command over a stream, until it ends. */
struct outcome session_relay(int stream);

/* Reports to the shim, then exits with the same code or signal as the guest's process. */
_Noreturn void session_exit(const struct outcome *outcome);
