/** The JSON mapping that the wire formats and all stored data share. */
@NullMarked
package dev.reeve.base.json;

import org.jspecify.annotations.NullMarked;
