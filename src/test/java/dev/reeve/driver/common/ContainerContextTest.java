package dev.reeve.driver.common;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.Invocation;
import dev.reeve.driver.TestHost;
import dev.reeve.host.network.NetworkAttachment;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ContainerContextTest {
    @TempDir
    Path directory;

    @Test
    void theHostsFileHasExtraHostsAndTheRunsAddressAndAMountReplacesAGeneratedFile() throws IOException {
        ContainerContext context = new TestHost(directory)
                .container(
                        "extra_hosts: ['db:10.1.2.3', 'home:host-gateway'], volumes: ['./dns:/etc/resolv.conf'], read_only: true")
                .withIdentity(new HostIdentity("web", "shop.test"));
        NetworkAttachment.Link link =
                new NetworkAttachment.Link("eth0", "02:00:00:00:00:01", "10.208.0.2", 24, 1500, List.of());
        NetworkAttachment network = new NetworkAttachment(
                Optional.empty(), List.of(), "", List.of(link), Optional.empty(), "10.208.0.1", "", Optional.empty());

        List<ContainerContext.InjectedFile> files = context.files(network, Map.of());

        assertThat(files)
                .allMatch(ContainerContext.InjectedFile::readOnly)
                .extracting(ContainerContext.InjectedFile::target)
                .containsExactly("/etc/hostname", "/etc/hosts");
        assertThat(new String(files.getLast().contents(), UTF_8).lines())
                .startsWith("127.0.0.1\tlocalhost")
                .contains("10.1.2.3\tdb", "10.208.0.1\thome")
                .endsWith("10.208.0.2\tweb.shop.test web");
    }

    @Test
    void onlyATerminalSetsTermAndDeclaredVariablesOverrideTheDefaults() {
        ContainerContext context = new TestHost(directory).container("environment: {HOME: /data}");
        Invocation command = context.run().mainCommand();

        assertThat(context.environment(command, false))
                .containsEntry("HOME", "/data")
                .containsEntry("HOSTNAME", "web")
                .doesNotContainKey("TERM");
        assertThat(context.environment(command, true)).containsEntry("TERM", "xterm");
    }
}
