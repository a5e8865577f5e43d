/** Finds a project's files, reads them as text, and provides the variables that they use. */
@NullMarked
package dev.reeve.manifest.sources;

import org.jspecify.annotations.NullMarked;
