/** Finds and runs host programs, once or as long-lived helpers. For a rootless agent, it runs them in user namespaces. */
@NullMarked
package dev.reeve.host.tool;

import org.jspecify.annotations.NullMarked;
