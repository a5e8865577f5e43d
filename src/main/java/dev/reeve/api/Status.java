package dev.reeve.api;

import java.util.List;

/** {@code alerts} are troubles of the agent itself. */
public record Status(AgentInfo agent, List<ServiceStatus> services, List<String> alerts) {}
