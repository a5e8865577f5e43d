/*
 * How a shim's child reports a failed launch. A microVM's monitor sends these reports itself, on behalf of
 * the guest's process. See docs/internals/formats.md.
 */
#pragma once

#include <signal.h>

/* The monitor writes here when the process starts or fails to, and again with the cause of its exit. */
#define REPORT_FD 3

/* Its value is a signal for the guest's process. The monitor could not catch and forward SIGKILL or
 * SIGSTOP. */
#define RELAYED_SIGNAL SIGRTMIN

/* The launch step that failed and its errno. In an exit report, the cause and a numeric detail. */
struct failure {
    char step[16];
    int error;
};
