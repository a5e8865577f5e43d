/**
 * Converts other process managers' files to a manifest, and reports what it could not convert. It reads files only
 * through {@link ImportContext}, and writes none.
 */
@NullMarked
package dev.reeve.manifest.importing;

import org.jspecify.annotations.NullMarked;
