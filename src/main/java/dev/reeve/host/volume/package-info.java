/** Stores the volumes of containers and microVMs, and makes their snapshots and backups. */
@NullMarked
package dev.reeve.host.volume;

import org.jspecify.annotations.NullMarked;
