/** The agent's HTTP server on its unix socket, and the thin client's command channel. */
@NullMarked
package dev.reeve.agent.http;

import org.jspecify.annotations.NullMarked;
