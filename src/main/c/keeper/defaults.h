/* What a daemon would otherwise inherit from whoever started it, and pass on to every service. */
#ifndef REEVE_DEFAULTS_H
#define REEVE_DEFAULTS_H

/*
 * Resets the umask, resource limits, priorities, CPU affinity and the like. Without privileges a process
 * cannot undo a raised nice value or a lowered hard limit, and those stay.
 */
void restore_defaults(void);

#endif
