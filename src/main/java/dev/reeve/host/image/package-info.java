/** Gets OCI images from registries, archives and builds, and keeps them, unpacked, by their contents. */
@NullMarked
package dev.reeve.host.image;

import org.jspecify.annotations.NullMarked;
