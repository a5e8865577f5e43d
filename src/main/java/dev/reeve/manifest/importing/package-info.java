/**
 * Turns the files of other process managers into a manifest, and says what it could not carry over. It reaches files
 * only through {@link ImportContext}, and writes none.
 */
@NullMarked
package dev.reeve.manifest.importing;

import org.jspecify.annotations.NullMarked;
