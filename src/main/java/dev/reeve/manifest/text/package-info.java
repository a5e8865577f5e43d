/** Parses the syntax of YAML, env files and variables, and reports each error with its position. */
@NullMarked
package dev.reeve.manifest.text;

import org.jspecify.annotations.NullMarked;
