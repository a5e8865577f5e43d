package dev.reeve.agent;

import dev.reeve.agent.preflight.HostChecks;
import dev.reeve.driver.ServiceRuntime;
import dev.reeve.host.logs.LogDirectories;
import dev.reeve.manifest.AgentSettings;

/** What the agent's operations work with, off the loop's thread. */
record Parts(
        EventLoop loop,
        ServiceRuntime runtime,
        HostChecks checks,
        LogDirectories logs,
        ProjectInstaller installs,
        ContainerOperations containers,
        RouteOperations routeOperations,
        PendingUps ups,
        DataDeleter deletions,
        AuditLog audit,
        AgentSettings settings) {}
