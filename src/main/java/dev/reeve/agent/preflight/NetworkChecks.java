package dev.reeve.agent.preflight;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.ListeningSocket;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ConfigFile;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Checks a service's addresses and ports, without binding any. */
record NetworkChecks(ServiceSpec spec, FindingCollector findings) {
    void addresses() throws IOException {
        String own = spec.bindIp();
        if (own != null) {
            boundTo(own);
        }
        configured(own);
        for (String text : own != null
                ? List.of(own)
                : spec.hostPorts().stream()
                        .map(Port::hostIp)
                        .filter(Objects::nonNull)
                        .distinct()
                        .toList()) {
            InetAddress address = InetAddress.ofLiteral(text);
            if (!address.isAnyLocalAddress()
                    && !address.isLoopbackAddress()
                    && NetworkInterface.getByInetAddress(address) == null) {
                findings.errorThatMayPass("this machine has no address " + text
                        + "; add it to an interface, or use one that `ip address` shows");
            }
        }
    }

    private void boundTo(String own) {
        for (Port port : spec.ports()) {
            if (port.hostIp() == null || !isSame(port.hostIp(), own)) {
                findings.error("port " + port.describe() + " is not bound to its bind_ip; write it as "
                        + new Port(own, port.onHost(), port.target(), port.protocol()));
            }
        }
    }

    /**
     * Checks the listen addresses in a catalogue entry's configuration file. Without a bind_ip, they should be
     * loopback.
     */
    private void configured(@Nullable String own) {
        ConfigFile config = spec.provisions().config();
        for (ConfigFile.Listen listen : config == null ? List.<ConfigFile.Listen>of() : config.listens()) {
            String fact = listen.key() + " in its " + requireNonNull(config).name()
                    + (listen.address().isEmpty()
                            ? " names no address"
                            : " listens on " + Values.quote(listen.address()));
            if (own != null && !isSame(listen.address(), own)) {
                findings.error(fact + "; set it to its bind_ip, " + own);
            } else if (own == null
                    && !listen.address().matches("localhost|::1|127\\..*")
                    && !spec.has(SandboxSpec.Part.PRIVATE_NETWORK)) {
                findings.warning(fact + ", so other machines may reach it; name 127.0.0.1 there, or set bind_ip");
            }
        }
    }

    private static boolean isSame(String text, String own) {
        try {
            return InetAddress.ofLiteral(text).equals(InetAddress.ofLiteral(own));
        } catch (IllegalArgumentException noAddress) {
            return false;
        }
    }

    void ports(List<Port> held) throws IOException {
        List<ListeningSocket> listeners = spec.hostPorts().isEmpty() ? List.of() : ListeningSocket.all();
        for (Port port : spec.hostPorts()) {
            listeners.stream()
                    .filter(listener ->
                            port.overlaps(listener.port()) && held.stream().noneMatch(listener.port()::overlaps))
                    .findFirst()
                    .ifPresent(listener ->
                            findings.errorThatMayPass("port " + listener.port().describe() + " is in use by "
                                    + listener.holder() + "; stop that, or use another port"));
        }
    }
}
