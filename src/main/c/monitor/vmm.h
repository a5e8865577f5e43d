/* The VMM's process, and the console output of the VMM and the guest's kernel. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#define VMM_FDS 2

void vmm_start(void);

/* vmm_watch() fills in the descriptors to poll, and vmm_handle_events() handles the result. */
void vmm_watch(struct pollfd fds[VMM_FDS]);
void vmm_handle_events(const struct pollfd fds[VMM_FDS]);

bool vmm_has_exited(void);

/* Waits for the VMM to exit, and kills it at the deadline. Returns its waitpid() status. */
int vmm_await_exit(int64_t deadline);

/* Writes the console's last lines to stderr. Returns the line most likely to explain the failure. */
const char *vmm_print_console_tail(void);
