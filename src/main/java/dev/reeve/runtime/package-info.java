/** The ways of running an instance, behind one interface. */
@NullMarked
package dev.reeve.runtime;

import org.jspecify.annotations.NullMarked;
