/** Boots virtual machines: their VMMs, their kernel, and the plans for their monitor. It knows of no service. */
@NullMarked
package dev.reeve.host.vm;

import org.jspecify.annotations.NullMarked;
