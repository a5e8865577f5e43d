/* A minimal PID 1 for a guest's service, like the one that `init: true` gives a container. */
#pragma once

#include <stdbool.h>

/* Forks, and returns only in the child or on failure. The parent relays signals and the child's exit code. */
bool reaper_start(void);
