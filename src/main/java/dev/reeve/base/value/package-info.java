/** Values that users write, and their parsers: sizes, durations, ports, signals and shell words. */
@NullMarked
package dev.reeve.base.value;

import org.jspecify.annotations.NullMarked;
