/* From a VMM that has just been started to a guest that is set up. */
#ifndef REEVE_BOOT_H
#define REEVE_BOOT_H

/* Returns the channel. Otherwise the VMM has been ended, and the failure reported unless `caller` hung up. */
int boot(int caller);

#endif
