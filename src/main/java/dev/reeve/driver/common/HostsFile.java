package dev.reeve.driver.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.network.NetworkAttachment;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Networking;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Generates a run's {@code /etc/hosts} in the same form as Docker. */
final class HostsFile {
    private static final Path HOST_FILE = Path.of("/etc/hosts");
    private static final String IPV4_DEFAULTS = "127.0.0.1\tlocalhost\n";
    private static final String IPV6_DEFAULTS = """
            ::1\tlocalhost ip6-localhost ip6-loopback
            fe00::\tip6-localnet
            ff00::\tip6-mcastprefix
            ff02::1\tip6-allnodes
            ff02::2\tip6-allrouters
            """;

    private HostsFile() {}

    /** A run in the host's network gets a copy of the host's file, unless it has {@code extra_hosts}. */
    static String text(ContainerSpec container, HostIdentity identity, NetworkAttachment attachment)
            throws IOException {
        Networking networking = container.networking();
        if (networking.mode() == Networking.Mode.HOST && networking.extraHosts().isEmpty() && Files.exists(HOST_FILE)) {
            return new String(Files.readAllBytes(HOST_FILE), UTF_8);
        }
        boolean hasIpv6 = hasIpv6(container);
        StringBuilder text = new StringBuilder(IPV4_DEFAULTS + (hasIpv6 ? IPV6_DEFAULTS : ""));
        for (String extra : networking.extraHosts()) {
            String[] parts = extra.split("=", 2);
            String address = parts[1].equals(Networking.HOST_GATEWAY) ? attachment.hostAddress() : parts[1];
            if (hasIpv6 || !address.contains(":")) {
                text.append(address).append('\t').append(parts[0]).append('\n');
            }
        }
        attachment.links().forEach(link -> text.append(link.address() + "\t" + namesOf(identity) + "\n"));
        return text.toString();
    }

    private static boolean hasIpv6(ContainerSpec container) {
        return CurrentProcess.hasIpv6()
                && !"1".equals(container.privileges().sysctls().get("net.ipv6.conf.all.disable_ipv6"))
                && !"1".equals(container.privileges().sysctls().get("net.ipv6.conf.lo.disable_ipv6"));
    }

    /** Returns the full name followed by its first label. */
    private static String namesOf(HostIdentity identity) {
        String full = identity.hostname() + (identity.domain() == null ? "" : "." + identity.domain());
        return full.contains(".") ? full + " " + full.substring(0, full.indexOf('.')) : full;
    }
}
