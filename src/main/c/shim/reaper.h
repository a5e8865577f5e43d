/* PID 1 for a guest's service, as `init: true` gives a container one. */
#ifndef REEVE_REAPER_H
#define REEVE_REAPER_H

#include <stdbool.h>

/* Returns only in a child, or on failure. This process passes signals on to that child, and exits as it does.
 */
bool reaper_start(void);

#endif
