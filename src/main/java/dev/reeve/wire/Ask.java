package dev.reeve.wire;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.reeve.api.AgentApi;
import dev.reeve.api.EventQuery;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Plan;
import dev.reeve.lifecycle.Requester;
import dev.reeve.logs.LogQuery;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.spec.ByteSize;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.runtime.Invocation;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a command asks of a server, or a server of a node. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
public sealed interface Ask {
    /** One that may be sent again when its answer was lost. */
    interface Repeatable {}

    /** One that a read-only credential may send. */
    interface Reading extends Repeatable {}

    /** One that the volume's node answers. */
    sealed interface OfVolume {
        String volume();
    }

    /** {@code user} is set by a server, for a node's audit log. */
    record Envelope(int protocol, Ask ask, String user) {}

    /** What the caller may do. */
    @JsonTypeName("Rights")
    record Rights() implements Ask, Reading {}

    @JsonTypeName("Projects")
    record Projects() implements Ask, Reading {}

    @JsonTypeName("Statuses")
    record Statuses(@Nullable String project) implements Ask, Reading {}

    @JsonTypeName("Graph")
    record Graph(@Nullable String project) implements Ask, Reading {}

    @JsonTypeName("Metrics")
    record Metrics() implements Ask, Reading {}

    /** Which digests a project's tags have come to. */
    @JsonTypeName("Resolutions")
    record Resolutions(String project) implements Ask, Reading {}

    /**
     * {@code secrets} are the project's own, in Base64 by their stored names. {@code kept} is null to keep all. An
     * earlier build sends no {@code outline}.
     */
    @JsonTypeName("Up")
    record Up(
            String project,
            String owner,
            List<ServiceSpec> specs,
            @Nullable Set<String> kept,
            Map<String, String> secrets,
            AgentApi.Mode mode,
            @Nullable ProjectOutline outline,
            boolean removeOrphans,
            boolean takeOver)
            implements Ask, Repeatable {

        @Override
        public String toString() {
            return "up " + project;
        }
    }

    /** For a change that another server has stored. */
    @JsonTypeName("Await")
    record Await(String project, List<Plan.Step> steps) implements Ask, Reading {}

    @JsonTypeName("Start")
    record Start(String project, List<String> services, AgentApi.Mode mode) implements Ask {}

    @JsonTypeName("Restart")
    record Restart(String project, List<String> services, AgentApi.Mode mode) implements Ask {}

    @JsonTypeName("Stop")
    record Stop(String project, List<String> services, boolean force) implements Ask, Repeatable {}

    /** Without a {@code requester}, data is deleted by the project's name. A node sends a {@code DataItem} for each piece. */
    @JsonTypeName("Down")
    record Down(
            String project, boolean deleteData, @Nullable Requester requester) implements Ask, Repeatable {
        public Down(String project, boolean deleteData) {
            this(project, deleteData, null);
        }
    }

    @JsonTypeName("Kill")
    record Kill(String project, List<String> services, Signal signal) implements Ask {}

    @JsonTypeName("Logs")
    record Logs(String project, List<String> services, LogQuery query) implements Ask, Reading {}

    @JsonTypeName("Events")
    record Events(EventQuery query) implements Ask, Reading {}

    @JsonTypeName("Secrets")
    record Secrets() implements Ask, Reading {}

    @JsonTypeName("SetSecret")
    record SetSecret(String name, String base64, boolean await) implements Ask, Repeatable {
        @Override
        public String toString() {
            return "set " + name;
        }
    }

    @JsonTypeName("RemoveSecret")
    record RemoveSecret(String name) implements Ask {}

    @JsonTypeName("GrantExec")
    record GrantExec(InstanceId id, Invocation invocation) implements Ask, Repeatable {}

    @JsonTypeName("Attach")
    record Attach(String grant) implements Ask {}

    @JsonTypeName("ListVolumes")
    record ListVolumes() implements Ask, Reading {}

    @JsonTypeName("CreateVolume")
    record CreateVolume(String volume, @Nullable String node) implements Ask, OfVolume {}

    @JsonTypeName("RemoveVolume")
    record RemoveVolume(String volume) implements Ask, OfVolume {}

    @JsonTypeName("Snapshot")
    record Snapshot(String volume, @Nullable String name, boolean live) implements Ask, OfVolume {}

    @JsonTypeName("RemoveSnapshot")
    record RemoveSnapshot(String volume, String name) implements Ask, OfVolume {}

    @JsonTypeName("Backup")
    record Backup(String volume, @Nullable String snapshot, boolean live) implements Ask, OfVolume {}

    /** Without a snapshot, from the call's input. */
    @JsonTypeName("Restore")
    record Restore(
            String volume,
            @Nullable String snapshot,
            @Nullable String node) implements Ask, OfVolume {}

    @JsonTypeName("Nodes")
    record Nodes() implements Ask, Reading {}

    /** {@code node} is the one name that may join with it, even in place of a node of that name; or null. */
    @JsonTypeName("MintToken")
    record MintToken(@Nullable String node, Duration lifetime, Map<String, String> labels) implements Ask, Repeatable {}

    @JsonTypeName("Approve")
    record Approve(String node, @Nullable String code) implements Ask {}

    @JsonTypeName("Revoke")
    record Revoke(String node) implements Ask, Repeatable {}

    @JsonTypeName("RemoveNode")
    record RemoveNode(String node, boolean forgetVolumes) implements Ask {}

    /** Null leaves a setting as it is, and a label with an empty value is taken away. */
    @JsonTypeName("SetNode")
    record SetNode(
            String node,
            Map<String, String> labels,
            @Nullable Boolean draining,
            @Nullable Integer mtu,
            @Nullable ByteSize reserve)
            implements Ask, Repeatable {}

    /** Waits until all that can leave a node has left it. */
    @JsonTypeName("AwaitDrain")
    record AwaitDrain(String node) implements Ask, Reading {}

    @JsonTypeName("Credentials")
    record Credentials() implements Ask, Repeatable {}

    @JsonTypeName("CreateCredential")
    record CreateCredential(
            String name, boolean readOnly, @Nullable Duration lifetime) implements Ask {}

    @JsonTypeName("RevokeCredential")
    record RevokeCredential(String name) implements Ask {}

    @JsonTypeName("Audit")
    record Audit(long tail) implements Ask {}

    @JsonTypeName("RotateAuthority")
    record RotateAuthority(Duration overlap) implements Ask {}
}
