/** The terminal's live view of services. */
@NullMarked
package dev.reeve.cli.top;

import org.jspecify.annotations.NullMarked;
