/** The ways of running an instance, behind one interface. */
@NullMarked
package dev.reeve.driver;

import org.jspecify.annotations.NullMarked;
