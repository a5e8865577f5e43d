/** Values that users write, and their parsers: sizes, durations, ports and signals. */
@NullMarked
package dev.reeve.base.value;

import org.jspecify.annotations.NullMarked;
