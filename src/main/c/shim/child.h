/* Everything between fork and exec. */
#ifndef REEVE_CHILD_H
#define REEVE_CHILD_H

#include "spec.h"

/* Why a program did not start: the step's name and its errno. */
struct refusal {
    char step[16];
    int error;
};

struct child {
    pid_t pid;
    int output[2]; /* stdout and stderr, non-blocking; with a terminal, that and -1 */
    int input;     /* non-blocking; -1 unless it is attached */
    int launch;    /* readable once the child has run exec or given up */
};

/* False, with `refusal` filled in, when there is no child. */
bool child_start(const struct spec *spec, struct child *child, struct refusal *refusal);

/* Waits for exec and closes `child->launch`. False, with `refusal` filled in, when the child gave up. */
bool child_launched(struct child *child, struct refusal *refusal);

#endif
