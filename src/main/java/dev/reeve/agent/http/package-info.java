/** The agent's HTTP API on its unix socket, as {@code openapi.yaml} describes it. */
@NullMarked
package dev.reeve.agent.http;

import org.jspecify.annotations.NullMarked;
