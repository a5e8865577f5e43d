/** The directories that containers keep their data in, and their snapshots and backups. */
@NullMarked
package dev.reeve.host.volume;

import org.jspecify.annotations.NullMarked;
