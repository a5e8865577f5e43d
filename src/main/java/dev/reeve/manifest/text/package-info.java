/** The grammars of what users write (YAML, env files, variables), with the position of every mistake. */
@NullMarked
package dev.reeve.manifest.text;

import org.jspecify.annotations.NullMarked;
