/** Fetches, checks and unpacks the programs that services install. Nothing here touches a running service. */
@NullMarked
package dev.reeve.host.install;

import org.jspecify.annotations.NullMarked;
