/** Downloads, verifies and unpacks the programs that services install. It never touches a running service. */
@NullMarked
package dev.reeve.host.install;

import org.jspecify.annotations.NullMarked;
