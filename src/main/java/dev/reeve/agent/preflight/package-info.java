/**
 * Checks before each start that this machine can run a service: its address, ports, files, sandbox and memory. It also
 * has the reservations of ports and memory, and the checks of {@code reeve doctor}.
 */
@NullMarked
package dev.reeve.agent.preflight;

import org.jspecify.annotations.NullMarked;
