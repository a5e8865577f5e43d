/** What a server provides to its nodes: specs, repositories and Reeve itself. */
@NullMarked
package dev.reeve.server.provisioning;

import org.jspecify.annotations.NullMarked;
