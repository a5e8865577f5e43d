/** The driver for host processes: their user, environment, sandbox, data directory, secrets and configuration file. */
@NullMarked
package dev.reeve.driver.process;

import org.jspecify.annotations.NullMarked;
