/** The programs that a JVM can be started as. Every Java class in Reeve is internal, and may change at any time. */
@NullMarked
package dev.reeve;

import org.jspecify.annotations.NullMarked;
