package dev.reeve.wire;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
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

/** What a command asks of a server, or a server of a node. The records' names are on the wire. */
@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME, property = "kind")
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
    record Rights() implements Ask, Reading {}

    record Projects() implements Ask, Reading {}

    record Statuses(@Nullable String project) implements Ask, Reading {}

    record Graph(@Nullable String project) implements Ask, Reading {}

    record Metrics() implements Ask, Reading {}

    /** Which digests a project's tags have come to. */
    record Resolutions(String project) implements Ask, Reading {}

    /**
     * {@code secrets} are the project's own, in Base64 by their stored names. {@code kept} is null to keep all. An
     * earlier build sends no {@code outline}.
     */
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
    record Await(String project, List<Plan.Step> steps) implements Ask, Reading {}

    record Start(String project, List<String> services, AgentApi.Mode mode) implements Ask {}

    record Restart(String project, List<String> services, AgentApi.Mode mode) implements Ask {}

    record Stop(String project, List<String> services, boolean force) implements Ask, Repeatable {}

    /** Without a {@code requester}, data is deleted by the project's name. A node sends a {@code DataItem} for each piece. */
    record Down(
            String project, boolean deleteData, @Nullable Requester requester) implements Ask, Repeatable {
        public Down(String project, boolean deleteData) {
            this(project, deleteData, null);
        }
    }

    record Kill(String project, List<String> services, Signal signal) implements Ask {}

    record Logs(String project, List<String> services, LogQuery query) implements Ask, Reading {}

    record Events(EventQuery query) implements Ask, Reading {}

    record Secrets() implements Ask, Reading {}

    record SetSecret(String name, String base64, boolean await) implements Ask, Repeatable {
        @Override
        public String toString() {
            return "set " + name;
        }
    }

    record RemoveSecret(String name) implements Ask {}

    record GrantExec(InstanceId id, Invocation invocation) implements Ask, Repeatable {}

    record Attach(String grant) implements Ask {}

    record ListVolumes() implements Ask, Reading {}

    record CreateVolume(String volume, @Nullable String node) implements Ask, OfVolume {}

    record RemoveVolume(String volume) implements Ask, OfVolume {}

    record Snapshot(String volume, @Nullable String name, boolean live) implements Ask, OfVolume {}

    record RemoveSnapshot(String volume, String name) implements Ask, OfVolume {}

    record Backup(String volume, @Nullable String snapshot, boolean live) implements Ask, OfVolume {}

    /** Without a snapshot, from the call's input. */
    record Restore(
            String volume,
            @Nullable String snapshot,
            @Nullable String node) implements Ask, OfVolume {}

    record Nodes() implements Ask, Reading {}

    /** {@code node} is the one name that may join with it, even in place of a node of that name; or null. */
    record MintToken(@Nullable String node, Duration lifetime, Map<String, String> labels) implements Ask, Repeatable {}

    record Approve(String node, @Nullable String code) implements Ask {}

    record Revoke(String node) implements Ask, Repeatable {}

    record RemoveNode(String node, boolean forgetVolumes) implements Ask {}

    /** Null leaves a setting as it is, and a label with an empty value is taken away. */
    record SetNode(
            String node,
            Map<String, String> labels,
            @Nullable Boolean draining,
            @Nullable Integer mtu,
            @Nullable ByteSize reserve)
            implements Ask, Repeatable {}

    /** Waits until all that can leave a node has left it. */
    record AwaitDrain(String node) implements Ask, Reading {}

    record Credentials() implements Ask, Repeatable {}

    record CreateCredential(
            String name, boolean readOnly, @Nullable Duration lifetime) implements Ask {}

    record RevokeCredential(String name) implements Ask {}

    record Audit(long tail) implements Ask {}

    record RotateAuthority(Duration overlap) implements Ask {}
}
