/*
 * Resets the process attributes that a daemon would otherwise inherit from its caller and pass to every
 * service.
 */
#ifndef REEVE_DEFAULTS_H
#define REEVE_DEFAULTS_H

/* Resets the umask, resource limits, priorities, CPU affinity and similar attributes. An unprivileged process
 * cannot undo a raised nice value or a lowered hard limit, so those remain. */
void restore_defaults(void);

#endif
