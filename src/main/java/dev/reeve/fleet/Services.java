package dev.reeve.fleet;

import dev.reeve.manifest.FleetSettings;

/** What the operations work with, off the hub's thread. */
record Services(Hub hub, Trust trust, FleetVault vault, Reach reach, FleetSettings settings) {}
