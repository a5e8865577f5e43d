/** Boots virtual machines. It selects the VMM, prepares the guest kernel and writes monitors' plans, and knows no service. */
@NullMarked
package dev.reeve.host.vm;

import org.jspecify.annotations.NullMarked;
