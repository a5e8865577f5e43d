/* The guest's drivers, and its channel to the host. */
#ifndef REEVE_HARDWARE_H
#define REEVE_HARDWARE_H

#include <stdbool.h>

/* Mounts the kernel's file systems, loads the modules, and returns the channel. Dies on failure. */
int hardware_wake(bool by_vsock);

/* Opens a device, whose driver may not have finished with it yet. */
int hardware_open(const char *path, int flags);

#endif
