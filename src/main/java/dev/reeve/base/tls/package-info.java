/** Keys, certificates and the tokens that pin a server's certificate authority. */
@NullMarked
package dev.reeve.base.tls;

import org.jspecify.annotations.NullMarked;
