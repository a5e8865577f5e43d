/* Supervises a microVM from the start of its VMM until it exits. */
#pragma once

#include <signal.h>

/* Makes the supervisor kill the VMM without waiting for the guest to flush its disks. */
#define SUPERVISOR_ABORT SIGUSR1

/* Runs the microVM until its first stream closes. Returns an exit code that reflects the VMM's. */
int supervise_vm(int first);
