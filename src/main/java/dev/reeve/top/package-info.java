/** The terminal's live view of services. */
@NullMarked
package dev.reeve.top;

import org.jspecify.annotations.NullMarked;
