package dev.reeve.api;

import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Requester;
import dev.reeve.host.image.ImageSession;
import dev.reeve.manifest.Project;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The operations behind both the commands and the HTTP routes. One that is refused throws {@link RefusedException}. A
 * change is stored before it begins; interrupting the caller ends only the wait for it.
 */
public interface AgentApi {
    /** The same operations, audited as this caller's. */
    AgentApi as(Actor caller);

    /** Answers only if the agent's loop does. */
    AgentInfo info() throws InterruptedException;

    List<ProjectInfo> projects() throws InterruptedException;

    /** Of one project, or of all. */
    StatusReport status(@Nullable String project) throws InterruptedException;

    List<ServiceDependencies> dependencies(@Nullable String project) throws InterruptedException;

    /** Only a fleet has any. */
    default List<FleetRecords.NodeInfo> nodes() throws InterruptedException {
        return List.of();
    }

    /** What the checks before each start would find now. It changes nothing. */
    List<Finding> preflight(Project project) throws IOException, InterruptedException;

    /** With {@code quick}, no microVM is booted. */
    List<Diagnosis> doctor(boolean quick) throws InterruptedException;

    /** In Prometheus's text format. */
    String metrics() throws IOException, InterruptedException;

    SecretsApi secrets();

    SessionsApi sessions();

    ContainersApi containers();

    VolumesApi volumes();

    RoutesApi routes();

    MembershipApi membership();

    /** Programs and images are fetched first. Interrupting that changes nothing, and the next call goes on with the download. */
    ChangeResult up(Project project, Reach reach, Mode mode, Progress progress)
            throws IOException, InterruptedException;

    /** Without services, these three act on all of the project's. */
    ChangeResult start(String project, List<String> services, Mode mode, Progress progress) throws InterruptedException;

    ChangeResult restart(String project, List<String> services, Mode mode, Progress progress)
            throws InterruptedException;

    ChangeResult stop(String project, List<String> services, boolean force, Progress progress)
            throws InterruptedException;

    /** {@code deleteDataFor} asks for the project's data to be deleted too, if it has the right; null keeps the data. */
    ChangeResult down(String project, @Nullable Requester deleteDataFor, Progress progress)
            throws IOException, InterruptedException;

    /** Returns the instances whose main process was sent the signal. */
    List<ServiceStatus> kill(String project, List<String> services, Signal signal) throws InterruptedException;

    /** Boots services, if the agent has held that back since a reboot or a halt. */
    void boot() throws InterruptedException;

    /** Stops all services and takes no more changes. The next agent boots them, as after a reboot. */
    void halt() throws InterruptedException;

    void logs(String project, List<String> services, LogQuery query, StreamSink<LogEntry> sink)
            throws IOException, InterruptedException;

    void events(EventQuery query, StreamSink<Event> sink) throws IOException, InterruptedException;

    /**
     * How far an {@code up} may go.
     *
     * @param whole whether to remove the project's services that its manifest no longer has
     * @param removeOrphans whether that goes for services from files that were not read, too
     * @param takeOver whether to go ahead when the project belongs to another manifest
     */
    record Reach(boolean whole, boolean removeOrphans, boolean takeOver, ImageSession.Wishes images) {}

    enum Mode {
        WAIT,
        NO_WAIT,
        DRY_RUN
    }

    /** Hears how a change is going, on the caller's thread. */
    interface Progress {
        Progress NONE = new Progress() {};

        /** Often, while a file is downloaded. {@code total} is negative where it is unknown. */
        default void received(String service, String file, long bytes, long total) {}

        default void note(String service, String message) {}

        default void planned(List<Plan.Step> steps) {}

        /** At first with every instance concerned, then several times a second with those that changed, if any. */
        default void update(List<Step> instances) {}

        /** {@code done} is true once the instance is where it is wanted. */
        record Step(ServiceStatus status, boolean done, boolean removed) {
            public static Step of(InstanceView view, MonotonicTime now) {
                boolean gone = view.progress() == InstanceView.Progress.GONE;
                return new Step(
                        ServiceStatus.of(view, now), gone || view.progress() == InstanceView.Progress.ARRIVED, gone);
            }
        }
    }
}
