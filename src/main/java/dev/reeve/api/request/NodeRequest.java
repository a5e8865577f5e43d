package dev.reeve.api.request;

import dev.reeve.api.FleetRecords;
import dev.reeve.base.value.ByteSize;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Requests about a fleet's nodes. */
public sealed interface NodeRequest<R> extends Request<R> {
    /** An agent returns an empty list. */
    @Operation(right = Right.READ, tag = "Nodes")
    record ListNodes() implements NodeRequest<List<FleetRecords.NodeInfo>> {}

    /** Creates a join token. If {@code node} is given, only that name may use it, and it replaces any node of that name. */
    @Operation(right = Right.ADMINISTER, tag = "MintToken", audit = "node_token", repeatable = true)
    record MintToken(@Nullable String node, Duration lifetime, Map<String, String> labels)
            implements NodeRequest<FleetRecords.IssuedToken> {}

    /** A request about one node. */
    sealed interface OfNode<R> extends NodeRequest<R> {
        String node();

        @Override
        default String auditSubject() {
            return node();
        }
    }

    /** Returns the code of the machine that was approved. */
    @Operation(right = Right.ADMINISTER, tag = "Approve", audit = "node_approve")
    record ApproveNode(String node, @Nullable String code) implements OfNode<String> {}

    @Operation(right = Right.ADMINISTER, tag = "Revoke", audit = "node_revoke", repeatable = true)
    record RevokeNode(String node) implements OfNode<Boolean> {}

    @Operation(right = Right.ADMINISTER, tag = "RemoveNode", audit = "node_remove")
    record RemoveNode(String node, boolean forgetVolumes) implements OfNode<Boolean> {}

    /** A null setting stays as it is. A label with an empty value is removed. */
    @Operation(right = Right.ADMINISTER, tag = "SetNode", audit = "node_set", repeatable = true)
    record SetNode(
            String node,
            Map<String, String> labels,
            @Nullable Boolean draining,
            @Nullable Integer mtu,
            @Nullable ByteSize reserve)
            implements OfNode<FleetRecords.NodeInfo> {}

    /** Waits until every instance that can leave the node has left it. */
    @Operation(right = Right.READ, tag = "AwaitDrain")
    record AwaitDrain(String node) implements OfNode<FleetRecords.DrainResult> {}
}
