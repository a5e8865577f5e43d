/* Sees a machine through, from its VMM's start to its end. */
#ifndef REEVE_KEEPER_H
#define REEVE_KEEPER_H

#include <signal.h>

/* Has it kill the VMM, and not wait for the guest to write out its disks. */
#define KEEPER_GIVE_UP SIGUSR1

/* The machine lasts as long as its first stream. Returns an exit code that tells of the VMM's. */
int keep(int first);

#endif
