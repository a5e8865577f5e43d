/* What a shim's child tells it. One that stands in for a guest's process does so itself. See
 * docs/internals/formats.md.
 */
#ifndef REEVE_REPORT_H
#define REEVE_REPORT_H

#include <signal.h>

/* A stand-in writes here once the process runs or cannot, and once more if its end has a cause. */
#define REPORT_FD 3

/* Carries the number of a signal for the guest's process, which may be one that a stand-in could not catch.
 */
#define RELAYED_SIGNAL SIGRTMIN

/* Why a program did not start: the step's name and its errno. In a last word, a cause and its number. */
struct refusal {
    char step[16];
    int error;
};

#endif
