/** Applies an image's layers to a directory. It runs in a separate JVM, as root of the host or of a user namespace. */
@NullMarked
package dev.reeve.host.image.unpack;

import org.jspecify.annotations.NullMarked;
