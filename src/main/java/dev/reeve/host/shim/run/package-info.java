/** Records each run on disk, follows it until it ends, and adopts the runs of earlier agents. It knows no driver. */
@NullMarked
package dev.reeve.host.shim.run;

import org.jspecify.annotations.NullMarked;
