/* The shim's jobs. Those that return a number return the process's exit code. */
#ifndef REEVE_MODES_H
#define REEVE_MODES_H

#include "spec.h"

/* Forks a detached shim for each request on stdin. `arguments` are main's; the shims show their names there.
 */
int spawn(char **arguments);

/* Sees a run through. Writes a byte to `listening`, and closes it, once the control socket listens. */
void supervise(const struct spec *spec, int listening);

/* Runs a short command in the foreground. All its processes die when it exits or stdin closes. */
int probe(void);

/* The same for a command with an input, and all of its output. */
int session(const struct spec *spec);

/* Connects the agent, at a port of the host's loopback, to an address in the network that the request names.
 */
int tunnel(uint16_t agent_port, const char *host, uint16_t port);

/* A guest's end of that. It tells the errno of its attempt on stdout, and then carries stdin to the address.
 */
int tunnel_end(const char *host, uint16_t port);

/* Takes ADDRESS PORT PROXY PROXY_PORT SERVER UID, and the proxy's login in REEVE_LOGIN. */
int relay_names(char **words);

/* A hook for crun, which mounts a container's root anew without the flags that it had. */
int forbid_devices(const char *mount_point);

/* Tries to make a file in `folder` and to start a thread, and prints the errno of each. */
int trial(const char *folder);

/* Waits until stdin closes or is silent for that long (-1 for no limit), then takes each step: `write FILE
 * TEXT` or `remove FILE`. */
int guard(int silence_ms, char **steps);

/* Copies `source` to `target` in the passes that stdin orders, and leaves `reserve` bytes of the disk free.
 */
int mirror(const char *source, const char *pool, const char *target, uint64_t reserve);

/* Starts a daemon, and relays the line that it writes to descriptor 3 when it is ready. */
int daemonize(const char *log, int timeout_ms, char **command);

#endif
