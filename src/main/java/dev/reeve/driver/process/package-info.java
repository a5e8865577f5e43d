/** Runs a service as a plain process of the host, under a shim. */
@NullMarked
package dev.reeve.driver.process;

import org.jspecify.annotations.NullMarked;
