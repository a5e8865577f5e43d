/* Restricts which device files the guest's processes may create. */
#pragma once

#include <stdbool.h>

/* Makes mknod fail for every device except this character device, in this process and its descendants. */
bool mknod_allow_only(unsigned major, unsigned minor);
