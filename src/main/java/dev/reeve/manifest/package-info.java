/** The types that the manifest's sub-packages share. They reach files and users only through {@link ManifestHost}. */
@NullMarked
package dev.reeve.manifest;

import org.jspecify.annotations.NullMarked;
