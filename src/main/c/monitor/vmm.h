/* The VMM's process, and what it and its guest's kernel print. */
#ifndef REEVE_VMM_H
#define REEVE_VMM_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#define VMM_WATCHES 2

void vmm_start(void);

/* What to poll for, and what to call after that. */
void vmm_watch(struct pollfd watches[VMM_WATCHES]);
void vmm_attend(const struct pollfd watches[VMM_WATCHES]);

bool vmm_has_ended(void);

/* Waits until it has ended, and kills it at the deadline. Returns its status as waitpid() gives it. */
int vmm_await_end(int64_t deadline);

/* Writes the console's last lines to stderr. Returns the one that most likely says what went wrong. */
const char *vmm_show_last_words(void);

#endif
