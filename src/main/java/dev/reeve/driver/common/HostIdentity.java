package dev.reeve.driver.common;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.network.InstanceNames;
import dev.reeve.manifest.spec.Networking;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The host name and domain of a container or microVM. */
public record HostIdentity(String hostname, @Nullable String domain) {
    /** As in Docker, a container in the host's network has the host's name unless it declares one. */
    static HostIdentity of(InstanceId id, Networking networking) throws IOException {
        boolean asHost = networking.mode() == Networking.Mode.HOST && networking.hostname() == null;
        return new HostIdentity(
                asHost ? CurrentProcess.hostName() : InstanceNames.hostname(id, networking), networking.domain());
    }
}
