package dev.reeve.api.request;

import dev.reeve.api.NetworkInfo;
import dev.reeve.manifest.spec.NetworkSpec;
import java.util.List;

/** Requests about one machine's container networks. */
public sealed interface NetworkRequest<R> extends Request<R> {
    @Operation(right = Right.READ)
    record ListNetworks() implements NetworkRequest<List<NetworkInfo>> {}

    /** The result is false if the network already existed. */
    @Operation(right = Right.ADMINISTER)
    record CreateNetwork(NetworkSpec spec) implements NetworkRequest<Boolean> {}

    @Operation(right = Right.ADMINISTER)
    record RemoveNetwork(String name) implements NetworkRequest<Boolean> {}
}
