/* Starts the VMM, and waits until its guest is set up. */
#pragma once

/* Returns the channel. On failure it kills the VMM, reports the error unless `caller` has gone, and exits. */
int boot(int caller);
