/* The monitor's plan, and the files and pipe through which the monitor reports back. */
#pragma once

#include "../channel/script.h"

extern struct script plan;

/* Reads the plan, deletes the file because it may hold secrets, and changes to the jail directory. */
void plan_read(const char *path);

/* The UID for the VMM and this process, or -1 to keep the current user. */
long plan_user(void);

/* Call before reading from the guest. Afterwards only descriptors already open lead out of the jail. */
void plan_drop_privileges(void);

/* Records a number for the agent: a boot timestamp or a PID. */
void plan_mark(const char *name, long long value);

/* Logs a line that explains why the guest did not start. */
void plan_log_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Logs the error with errno's text, reports the failure to the shim, and exits. */
_Noreturn void plan_fail(const char *what);

/* Sends a report to the shim. */
void plan_report(const char *step, int number);
