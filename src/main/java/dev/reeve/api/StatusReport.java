package dev.reeve.api;

import java.util.List;

/** {@code alerts} are problems of the agent itself. */
public record StatusReport(AgentInfo agent, List<ServiceStatus> services, List<String> alerts) {}
