/** The one JSON mapping, for the wire and for all that is stored. */
@NullMarked
package dev.reeve.base.json;

import org.jspecify.annotations.NullMarked;
