package dev.reeve.lifecycle;

import java.util.List;

/** Something that users can follow as an event. */
public sealed interface Notice {
    record StateChanged(InstanceView instance) implements Notice {}

    record HealthChanged(InstanceView instance) implements Notice {}

    record Removed(InstanceId id) implements Notice {}

    record UpdateComplete(ServiceId service) implements Notice {}

    /** {@code reason} also says what happens next. */
    record UpdateFailed(InstanceId id, String reason) implements Notice {}

    record RolledBack(ServiceId service) implements Notice {}

    record BootStarted(String project, String cause) implements Notice {}

    /** Layers count from 1, at the services that depend on nothing. */
    record LayerComplete(String project, int layer, List<String> services) implements Notice {}

    record BootComplete(String project) implements Notice {}

    record BootFailed(String project, String reason) implements Notice {}
}
