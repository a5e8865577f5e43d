/** The folders that containers keep their data in, and their snapshots and backups. */
@NullMarked
package dev.reeve.volume;

import org.jspecify.annotations.NullMarked;
