package dev.reeve.network;

import dev.reeve.linux.ProcessId;
import dev.reeve.realm.Chore;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.shim.ShimRequest;
import java.io.IOException;
import java.util.Optional;

/**
 * The network namespace that has the agent's bridges and rules.
 *
 * @param holder the process that keeps a plain user's namespace; empty for the host's
 */
public record NetworkNamespace(Realm realm, Optional<ProcessId> holder) {
    public static NetworkNamespace ofHost(Realm realm) {
        return new NetworkNamespace(realm, Optional.empty());
    }

    /** A host tool that runs in it. */
    public Chore tool(String name, String... arguments) throws IOException {
        return realm.chore(realm.tools().command(name, arguments), enter(new ShimRequest()));
    }

    ShimRequest enter(ShimRequest request) {
        return holder.map(process -> Realm.inNetworkOf(process, request)).orElse(request);
    }
}
