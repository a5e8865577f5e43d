/** The catalogue of service definitions that the {@code use} key names, and their configuration files. */
@NullMarked
package dev.reeve.manifest.catalog;

import org.jspecify.annotations.NullMarked;
