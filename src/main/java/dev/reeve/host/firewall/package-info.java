/**
 * Working beside the host's own firewall. No nftables table can overrule another's drop, so Reeve's traffic is let
 * through in ufw, firewalld and Docker themselves. For any other ruleset, this package works out which chain drops it
 * and which rule would help.
 */
@NullMarked
package dev.reeve.host.firewall;

import org.jspecify.annotations.NullMarked;
