/**
 * Works with the host's firewall. No nftables table can override another's drop, so this package allows Reeve's traffic
 * in ufw, firewalld and Docker themselves. For any other ruleset, it finds the chain that drops the traffic and
 * suggests a rule.
 */
@NullMarked
package dev.reeve.host.firewall;

import org.jspecify.annotations.NullMarked;
