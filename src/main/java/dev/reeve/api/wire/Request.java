package dev.reeve.api.wire;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.reeve.api.AgentApi;
import dev.reeve.api.EventQuery;
import dev.reeve.api.Invocation;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Requester;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a command asks of a server, or a server of a node. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
public sealed interface Request {
    /** One that may be sent again when its answer was lost. */
    interface Repeatable {}

    /** One that a read-only credential may send. */
    interface Reading extends Repeatable {}

    /** One that the volume's node answers. */
    sealed interface OfVolume {
        String volume();
    }

    /** {@code user} is set by a server, for a node's audit log. */
    record Envelope(int protocol, Request ask, String user) {}

    /** What the caller may do. */
    @JsonTypeName("Rights")
    record Rights() implements Request, Reading {}

    @JsonTypeName("Projects")
    record Projects() implements Request, Reading {}

    @JsonTypeName("Statuses")
    record Statuses(@Nullable String project) implements Request, Reading {}

    @JsonTypeName("Graph")
    record Graph(@Nullable String project) implements Request, Reading {}

    @JsonTypeName("Metrics")
    record Metrics() implements Request, Reading {}

    /** Which digests a project's tags have come to. */
    @JsonTypeName("Resolutions")
    record Resolutions(String project) implements Request, Reading {}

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
            implements Request, Repeatable {

        @Override
        public String toString() {
            return "up " + project;
        }
    }

    /** For a change that another server has stored. */
    @JsonTypeName("Await")
    record Await(String project, List<Plan.Step> steps) implements Request, Reading {}

    @JsonTypeName("Start")
    record Start(String project, List<String> services, AgentApi.Mode mode) implements Request {}

    @JsonTypeName("Restart")
    record Restart(String project, List<String> services, AgentApi.Mode mode) implements Request {}

    @JsonTypeName("Stop")
    record Stop(String project, List<String> services, boolean force) implements Request, Repeatable {}

    /** Without a {@code requester}, data is deleted by the project's name. A node sends a {@code DataItem} for each piece. */
    @JsonTypeName("Down")
    record Down(
            String project, boolean deleteData, @Nullable Requester requester) implements Request, Repeatable {
        public Down(String project, boolean deleteData) {
            this(project, deleteData, null);
        }
    }

    @JsonTypeName("Kill")
    record Kill(String project, List<String> services, Signal signal) implements Request {}

    @JsonTypeName("Logs")
    record Logs(String project, List<String> services, LogQuery query) implements Request, Reading {}

    @JsonTypeName("Events")
    record Events(EventQuery query) implements Request, Reading {}

    @JsonTypeName("Secrets")
    record Secrets() implements Request, Reading {}

    @JsonTypeName("SetSecret")
    record SetSecret(String name, String base64, boolean await) implements Request, Repeatable {
        @Override
        public String toString() {
            return "set " + name;
        }
    }

    @JsonTypeName("RemoveSecret")
    record RemoveSecret(String name) implements Request {}

    @JsonTypeName("GrantExec")
    record GrantExec(InstanceId id, Invocation invocation) implements Request, Repeatable {}

    @JsonTypeName("Attach")
    record Attach(String grant) implements Request {}

    @JsonTypeName("ListVolumes")
    record ListVolumes() implements Request, Reading {}

    @JsonTypeName("CreateVolume")
    record CreateVolume(String volume, @Nullable String node) implements Request, OfVolume {}

    @JsonTypeName("RemoveVolume")
    record RemoveVolume(String volume) implements Request, OfVolume {}

    @JsonTypeName("Snapshot")
    record Snapshot(String volume, @Nullable String name, boolean live) implements Request, OfVolume {}

    @JsonTypeName("RemoveSnapshot")
    record RemoveSnapshot(String volume, String name) implements Request, OfVolume {}

    @JsonTypeName("Backup")
    record Backup(String volume, @Nullable String snapshot, boolean live) implements Request, OfVolume {}

    /** Without a snapshot, from the call's input. */
    @JsonTypeName("Restore")
    record Restore(
            String volume,
            @Nullable String snapshot,
            @Nullable String node) implements Request, OfVolume {}

    @JsonTypeName("Nodes")
    record Nodes() implements Request, Reading {}

    /** {@code node} is the one name that may join with it, even in place of a node of that name; or null. */
    @JsonTypeName("MintToken")
    record MintToken(@Nullable String node, Duration lifetime, Map<String, String> labels)
            implements Request, Repeatable {}

    @JsonTypeName("Approve")
    record Approve(String node, @Nullable String code) implements Request {}

    @JsonTypeName("Revoke")
    record Revoke(String node) implements Request, Repeatable {}

    @JsonTypeName("RemoveNode")
    record RemoveNode(String node, boolean forgetVolumes) implements Request {}

    /** Null leaves a setting as it is, and a label with an empty value is taken away. */
    @JsonTypeName("SetNode")
    record SetNode(
            String node,
            Map<String, String> labels,
            @Nullable Boolean draining,
            @Nullable Integer mtu,
            @Nullable ByteSize reserve)
            implements Request, Repeatable {}

    /** Waits until all that can leave a node has left it. */
    @JsonTypeName("AwaitDrain")
    record AwaitDrain(String node) implements Request, Reading {}

    @JsonTypeName("Credentials")
    record Credentials() implements Request, Repeatable {}

    @JsonTypeName("CreateCredential")
    record CreateCredential(
            String name, boolean readOnly, @Nullable Duration lifetime) implements Request {}

    @JsonTypeName("RevokeCredential")
    record RevokeCredential(String name) implements Request {}

    @JsonTypeName("Audit")
    record Audit(long tail) implements Request {}

    @JsonTypeName("RotateAuthority")
    record RotateAuthority(Duration overlap) implements Request {}
}
