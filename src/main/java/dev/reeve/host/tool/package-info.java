/**
 * Where the agent is root: on the host itself, or for a plain user in a user namespace. Runs host tools there, briefly or
 * as lasting helpers.
 */
@NullMarked
package dev.reeve.host.tool;

import org.jspecify.annotations.NullMarked;
