/** Runs a service from an image, in a virtual machine of its own. */
@NullMarked
package dev.reeve.driver.microvm;

import org.jspecify.annotations.NullMarked;
