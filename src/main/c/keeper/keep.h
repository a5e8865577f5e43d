#ifndef REEVE_KEEP_H
#define REEVE_KEEP_H

/* Becomes the agent's keeper, whose request comes on stdin. Returns an exit code. */
int keep(void);

#endif
