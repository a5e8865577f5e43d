/** Finds out, before each start, whether this machine can run a service: its address, ports, files, sandbox and memory. */
@NullMarked
package dev.reeve.agent.preflight;

import org.jspecify.annotations.NullMarked;
