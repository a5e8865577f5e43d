/* A minimal PID 1 for a guest's service, like the one that `init: true` gives a container. */
#ifndef REEVE_REAPER_H
#define REEVE_REAPER_H

#include <stdbool.h>

/* Forks, and returns only in the child or on failure. The parent forwards signals to the child, and exits
 * with its exit code. */
bool reaper_start(void);

#endif
