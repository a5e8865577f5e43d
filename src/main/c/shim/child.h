/* Starts a run's child process: everything from fork to exec. */
#pragma once

#include "../common/report.h"
#include "spec.h"

struct child {
    pid_t pid;
    int output[2]; /* stdout and stderr, non-blocking; with a terminal, the master and -1 */
    int input;     /* non-blocking; -1 unless it is attached */
    int launch;    /* readable once the child has called exec or failed */
    int report;    /* a copy of `launch` for a monitor's exit report; otherwise -1 */
};

/* Returns false and fills in `failure` if no child was started. */
bool child_start(const struct spec *spec, struct child *child, struct failure *failure);

/* Waits for exec and closes `child->launch`. Returns false and fills in `failure` if the launch failed. */
bool child_launched(struct child *child, struct failure *failure);

/* Signals the child or, if it is a monitor, the guest's process. */
void child_signal(const struct spec *spec, const struct child *child, int signal);

/* Call after the child has exited. The step is "none" unless a monitor reported a cause. */
struct failure child_exit_cause(const struct child *child);
