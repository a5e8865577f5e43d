/* Resets what a daemon would otherwise inherit from its caller and pass on to every service. */
#pragma once

/* Resets the umask, resource limits, priorities, CPU affinity and similar attributes. An unprivileged process
 * cannot undo a raised nice value or a lowered hard limit, so those remain. */
void restore_defaults(void);
