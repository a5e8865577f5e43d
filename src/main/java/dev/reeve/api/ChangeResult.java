package dev.reeve.api;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.core.lifecycle.ManifestChange;
import dev.reeve.core.lifecycle.Plan;
import java.util.List;

/**
 * What a change came to.
 *
 * @param services the instances that it concerned, as they were when the wait ended
 * @param orphans the services that an {@code up} left as they were, because their files were not read
 * @param deleted the data that a {@code down} deleted
 * @param kept the volumes that it was asked to delete, and left to another project
 */
public record ChangeResult(
        String project,
        boolean ok,
        List<Plan.Step> plan,
        List<Failure> failures,
        List<ServiceStatus> services,
        List<ManifestChange.Orphan> orphans,
        List<DataItem> deleted,
        List<DataItem> kept) {
    public ChangeResult {
        // An earlier build's server sends none of them.
        orphans = requireNonNullElse(orphans, List.of());
        deleted = requireNonNullElse(deleted, List.of());
        kept = requireNonNullElse(kept, List.of());
    }

    public ChangeResult(
            String project, boolean ok, List<Plan.Step> plan, List<Failure> failures, List<ServiceStatus> services) {
        this(project, ok, plan, failures, services, List.of(), List.of(), List.of());
    }

    /** For example, "shop: 2 running, 1 completed". */
    public String tally() {
        return project + ": " + ServiceStatus.tally(services.stream(), "nothing to run");
    }

    /** The last line of a successful {@code up}. */
    public String summary() {
        return tally() + (plan.stream().allMatch(step -> step.action() == Plan.Action.KEEP) ? "; nothing changed" : "");
    }

    public ChangeResult withOrphans(List<ManifestChange.Orphan> left) {
        return new ChangeResult(project, ok, plan, failures, services, left, deleted, kept);
    }

    public ChangeResult withData(List<DataItem> items) {
        return new ChangeResult(
                project,
                ok,
                plan,
                failures,
                services,
                orphans,
                items.stream().filter(item -> !item.wasKept()).toList(),
                items.stream().filter(DataItem::wasKept).toList());
    }

    /** {@code logs} are the instance's last lines. */
    public record Failure(String name, int replica, String reason, List<String> logs) {}
}
