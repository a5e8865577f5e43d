/**
 * The self-contained description of a service, and the values that it is made of. The agent stores these records as
 * JSON, so their component names are a stored format. Each {@code parse} method throws an
 * {@code InvalidValueException} for invalid text.
 */
@NullMarked
package dev.reeve.manifest.spec;

import org.jspecify.annotations.NullMarked;
