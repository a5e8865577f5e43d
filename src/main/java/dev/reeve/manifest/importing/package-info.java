/** Converts other process managers' files to a manifest. It reads through {@link ImportContext}, and never writes. */
@NullMarked
package dev.reeve.manifest.importing;

import org.jspecify.annotations.NullMarked;
