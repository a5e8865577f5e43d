#ifndef REEVE_KEEPER_H
#define REEVE_KEEPER_H

/* Runs the keeper, which reads its request from stdin. Returns an exit code. */
int keeper_run(void);

#endif
