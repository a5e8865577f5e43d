/** Makes ext4 disks and thin LVM volumes, without ever mounting one. */
@NullMarked
package dev.reeve.host.disk;

import org.jspecify.annotations.NullMarked;
