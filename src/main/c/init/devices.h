/* Which device files the guest's processes may make. */
#ifndef REEVE_DEVICES_H
#define REEVE_DEVICES_H

#include <stdbool.h>

/* From now on, mknod fails for every device but this character device, in this process and all that it
 * starts. */
bool devices_allow_only(unsigned major, unsigned minor);

#endif
