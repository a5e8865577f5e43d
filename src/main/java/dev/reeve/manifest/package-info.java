/** Turns manifest files into a validated, canonical project. It reaches files and users only through {@link ManifestHost}. */
@NullMarked
package dev.reeve.manifest;

import org.jspecify.annotations.NullMarked;
