package dev.reeve.api;

import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.Plan;
import java.util.List;
import java.util.function.Consumer;

/** Receives a request's progress, on the caller's thread. */
public interface Progress {
    Progress NONE = new Progress() {};

    /** Passes on the messages of notes, and ignores other progress. */
    static Progress ofNotes(Consumer<String> messages) {
        return new Progress() {
            @Override
            public void note(String service, String message) {
                messages.accept(message);
            }
        };
    }

    /** Called often while a file is downloaded. {@code total} is negative if it is unknown. */
    default void received(String service, String file, long bytes, long total) {}

    default void note(String service, String message) {}

    /** A change has been stored. A request that changes several projects calls this for each in turn. */
    default void planned(List<Plan.Step> steps) {}

    /** Called first with every instance in the plan, and then several times a second with those that changed. */
    default void update(List<Step> instances) {}

    /** {@code done} is true once the instance has reached its goal. */
    record Step(ServiceStatus status, boolean done, boolean removed) {
        public static Step of(InstanceView view, MonotonicTime now) {
            boolean gone = view.progress() == InstanceView.Progress.GONE;
            return new Step(
                    ServiceStatus.of(view, now), gone || view.progress() == InstanceView.Progress.ARRIVED, gone);
        }
    }
}
