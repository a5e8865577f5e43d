package dev.reeve.api;

import dev.reeve.lifecycle.Plan;
import java.util.List;

/** What a change came to. {@code services} are the instances that it concerned, as they were when the wait ended. */
public record Outcome(
        String project, boolean ok, List<Plan.Step> plan, List<Failure> failures, List<ServiceStatus> services) {
    /** {@code logs} are the instance's last lines. */
    public record Failure(String name, int replica, String reason, List<String> logs) {}
}
