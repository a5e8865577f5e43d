/** Creates ext4 file systems and thin LVM volumes, without mounting them on the host. */
@NullMarked
package dev.reeve.host.disk;

import org.jspecify.annotations.NullMarked;
