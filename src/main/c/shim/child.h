/* Everything between fork and exec. */
#ifndef REEVE_CHILD_H
#define REEVE_CHILD_H

#include "../common/report.h"
#include "spec.h"

struct child {
    pid_t pid;
    int output[2]; /* stdout and stderr, non-blocking; with a terminal, that and -1 */
    int input;     /* non-blocking; -1 unless it is attached */
    int launch;    /* readable once the child has run exec or given up */
    int report;    /* the same descriptor after that, for a stand-in's last word; otherwise -1 */
};

/* False, with `refusal` filled in, when there is no child. */
bool child_start(const struct spec *spec, struct child *child, struct refusal *refusal);

/* Waits for exec and closes `child->launch`. False, with `refusal` filled in, when the child gave up. */
bool child_launched(struct child *child, struct refusal *refusal);

/* Call when the child has ended. The step is "none" unless it stood in for a guest, and named a cause. */
struct refusal child_last_word(const struct child *child);

#endif
