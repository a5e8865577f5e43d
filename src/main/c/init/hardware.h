/* The guest's drivers, and its channel to the host. */
#pragma once

#include <stdbool.h>

/* Mounts the kernel's file systems, loads the modules, and returns the channel. Dies on failure. */
int hardware_init(bool by_vsock);

/* Opens a device, waiting for its driver to create it. */
int hardware_open(const char *path, int flags);
