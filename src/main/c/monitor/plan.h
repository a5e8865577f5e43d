/* The monitor's orders, and the files beside them in which it answers. */
#ifndef REEVE_PLAN_H
#define REEVE_PLAN_H

#include "../channel/script.h"

extern struct script plan;

/* Deletes the file, which may hold secrets, and enters the plan's jail as working folder. */
void plan_read(const char *path);

/* The user of the VMM and of this program; -1 where there is only one. */
long plan_user(void);

/* Call before anything of a guest's is read. Only what is open by then stays in reach. */
void plan_become_powerless(void);

/* Notes a number for the agent: a time in the boot, or a PID. */
void plan_mark(const char *name, long long value);

/* A line that explains why the guest did not start. */
void plan_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Complains, with errno's text, and exits. */
_Noreturn void plan_fail(const char *what);

/* To the shim. */
void plan_report(const char *step, int number);

#endif
