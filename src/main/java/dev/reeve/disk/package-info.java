/** Makes ext4 disks, without ever mounting one. */
@NullMarked
package dev.reeve.disk;

import org.jspecify.annotations.NullMarked;
