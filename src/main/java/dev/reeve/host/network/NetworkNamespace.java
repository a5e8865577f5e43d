package dev.reeve.host.network;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.util.Optional;

/**
 * The network namespace that has the agent's bridges and rules.
 *
 * @param holder the process that keeps a plain user's namespace; empty for the host's
 */
public record NetworkNamespace(UserNamespace realm, Optional<ProcessId> holder) {
    public static NetworkNamespace ofHost(UserNamespace userNamespace) {
        return new NetworkNamespace(userNamespace, Optional.empty());
    }

    /** A host tool that runs in it. */
    public HostTool tool(String name, String... arguments) throws IOException {
        return realm.chore(realm.tools().command(name, arguments), enter(new ShimRequest()));
    }

    ShimRequest enter(ShimRequest request) {
        return holder.map(process -> UserNamespace.inNetworkOf(process, request))
                .orElse(request);
    }
}
