/* Host programs that finish a new namespace: they map its users, or give it links and addresses. */
#ifndef REEVE_ERRANDS_H
#define REEVE_ERRANDS_H

#include "spec.h"

bool errands_exist(const struct spec *spec, const char *place);

/* Runs those of `place` in order, with the word {pid} standing for `subject`. False at the first failure. */
bool errands_run(const struct spec *spec, const char *place, pid_t subject);

/* Calls unshare(), and then runs those of `place` in the namespaces that this process has just left. */
bool errands_unshare(const struct spec *spec, const char *place, int kinds);

#endif
