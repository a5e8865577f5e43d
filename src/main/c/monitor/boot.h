/* Starts the VMM, and waits until its guest is set up. */
#ifndef REEVE_BOOT_H
#define REEVE_BOOT_H

/* Returns the channel. On failure it kills the VMM, reports the error unless `caller` disconnected, and
 * exits. */
int boot(int caller);

#endif
