/* Restricts which device files the guest's processes may create. */
#ifndef REEVE_MKNOD_FILTER_H
#define REEVE_MKNOD_FILTER_H

#include <stdbool.h>

/* Makes mknod fail for every device except this character device, in this process and its descendants. */
bool mknod_allow_only(unsigned major, unsigned minor);

#endif
