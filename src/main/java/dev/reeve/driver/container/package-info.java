/** Runs a service from an image, with crun. */
@NullMarked
package dev.reeve.driver.container;

import org.jspecify.annotations.NullMarked;
