/** The runtime that the agent calls to run instances, and the interface that each kind of runtime implements. */
@NullMarked
package dev.reeve.driver;

import org.jspecify.annotations.NullMarked;
