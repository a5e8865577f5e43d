/* Resets the descriptors and signal state that a process passes to the programs it runs. */
#pragma once

/* Closes every descriptor from `first` up. */
void close_from(int first);

/* Gives every signal its default action, and unblocks all. */
void reset_signals(void);

/* Blocks every signal, and returns a descriptor that delivers SIGCHLD and SIGTERM. */
int capture_signals(void);

/* Points stdin, stdout and stderr at /dev/null. */
void silence_standard_streams(void);
