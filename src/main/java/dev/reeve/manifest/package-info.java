/**
 * The manifest: its parser, and the values that the parser produces. This package has the project and the types that
 * the sub-packages share. They reach files and users only through {@link ManifestHost}.
 */
@NullMarked
package dev.reeve.manifest;

import org.jspecify.annotations.NullMarked;
