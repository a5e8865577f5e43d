/** The agent daemon, and the code that wires its parts together. */
@NullMarked
package dev.reeve.agent;

import org.jspecify.annotations.NullMarked;
