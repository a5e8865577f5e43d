/** Runs a service from an image, in a virtual machine of its own. */
@NullMarked
package dev.reeve.runtime.microvm;

import org.jspecify.annotations.NullMarked;
