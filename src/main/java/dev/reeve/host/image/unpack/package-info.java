/** Lays an image's layers over each other. It runs in a JVM of its own, as root of the realm. */
@NullMarked
package dev.reeve.host.image.unpack;

import org.jspecify.annotations.NullMarked;
