/** Starting, stopping and asking after a daemon, and where its files lie. The agent is one such daemon. */
@NullMarked
package dev.reeve.host.daemon;

import org.jspecify.annotations.NullMarked;
