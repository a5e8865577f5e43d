package dev.reeve.server.fleet;

import dev.reeve.manifest.FleetSettings;

/** What the operations work with, off the hub's thread. */
record FleetContext(
        LedgerLoop loop, FleetAuthority trust, FleetVault vault, NodeCaller nodeCaller, FleetSettings settings) {}
