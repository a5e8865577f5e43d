/**
 * The protocol between a fleet's servers, nodes and commands: connections, links and calls. See
 * docs/internals/formats.md.
 */
@NullMarked
package dev.reeve.api.wire;

import org.jspecify.annotations.NullMarked;
