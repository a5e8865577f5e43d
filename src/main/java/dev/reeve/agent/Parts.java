package dev.reeve.agent;

import dev.reeve.logs.LogFolders;
import dev.reeve.manifest.Settings;
import dev.reeve.preflight.HostChecks;
import dev.reeve.runtime.ServiceRuntime;

/** What the agent's operations work with, off the loop's thread. */
record Parts(
        Loop loop,
        ServiceRuntime runtime,
        HostChecks checks,
        LogFolders logs,
        Installs installs,
        Containers containers,
        Routings routings,
        PendingUps ups,
        Deletions deletions,
        Audit audit,
        Settings settings) {}
