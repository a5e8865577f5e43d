/** Merges a project's files into one document, and follows {@code extends} and {@code include}. */
@NullMarked
package dev.reeve.manifest.merging;

import org.jspecify.annotations.NullMarked;
