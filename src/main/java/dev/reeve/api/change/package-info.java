/**
 * The steps of {@code up}, {@code down}, {@code start}, {@code stop}, {@code restart} and {@code secret set} that the
 * agent and the fleet share: planning in a transaction, waiting for the result, and reporting deleted data.
 */
@NullMarked
package dev.reeve.api.change;

import org.jspecify.annotations.NullMarked;
