/** Runs a service from an image, with crun. */
@NullMarked
package dev.reeve.runtime.container;

import org.jspecify.annotations.NullMarked;
