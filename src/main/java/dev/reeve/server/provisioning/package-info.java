/** What a server has to give: specs, repositories and Reeve itself. */
@NullMarked
package dev.reeve.server.provisioning;

import org.jspecify.annotations.NullMarked;
