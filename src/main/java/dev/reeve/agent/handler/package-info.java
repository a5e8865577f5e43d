/** The agent's request handler, and the operations that it passes requests to. */
@NullMarked
package dev.reeve.agent.handler;

import org.jspecify.annotations.NullMarked;
