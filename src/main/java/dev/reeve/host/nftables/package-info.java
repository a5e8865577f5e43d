/**
 * Runs {@code nft} and {@code ip} for networks, routes and the firewall: commands, monitors, the text of tables, and
 * tables that survive a flush.
 */
@NullMarked
package dev.reeve.host.nftables;

import org.jspecify.annotations.NullMarked;
