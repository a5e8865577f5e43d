package dev.reeve.host.shim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.manifest.spec.Capability;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ShimRequestTest {
    @Test
    void laterVariablesReplaceEarlierOnesAndArgumentsStayText() {
        ShimRequest request = new ShimRequest()
                .running(List.of("echo", "a b", "x=$HOME\n"), "/shop")
                .withEnvironment(Map.of("A", "1", "B", "1"))
                .withEnvironment(Map.of("A", "2"));

        assertThat(ShimRequests.fields(request))
                .containsExactly(
                        "argument=echo",
                        "argument=a b",
                        "argument=x=$HOME\n",
                        "working_dir=/shop",
                        "namespaces=0",
                        "variable=A=2",
                        "variable=B=1");
    }

    @Test
    void aNulCharacterCannotEndAFieldEarly() {
        assertThatThrownBy(() -> new ShimRequest().running(List.of("a\0user=0:0"), "/"))
                .isInstanceOf(IllegalArgumentException.class);
    }

    @Test
    void aMountAddsAMountNamespaceAndFlagsAreWrittenAsDigits() {
        ShimRequest request = new ShimRequest()
                .inNew(ShimRequest.Namespace.NETWORK)
                .mounting(new MountStep(MountStep.Kind.BIND_READ_ONLY, "/a", Path.of("/b"), true))
                .withTty(false);

        assertThat(ShimRequests.fields(request))
                .containsExactly(
                        "mount=view", "source=/a", "target=/b", "optional=1", "tty=0", "namespaces=" + 0x4002_0000);
    }

    @Test
    void capabilitiesAreAMaskThatIsOmittedWhenAllAreKept() {
        List<Capability> kept = List.of(Capability.parse("chown"), Capability.parse("net_bind_service"));

        assertThat(ShimRequests.fields(new ShimRequest().withCapabilities(kept, true)))
                .contains("capabilities=1025", "no_new_privileges=1");
        assertThat(ShimRequests.fields(new ShimRequest().withCapabilities(null, false)))
                .noneMatch(field -> field.startsWith("capabilities="));
    }

    @Test
    void aFailureOfAProxyNamesTheCommandBehindIt(@TempDir Path directory) {
        ShimRequest inner = new ShimRequest().running(List.of("serve"), "/app");
        ShimRequest proxy = new ShimRequest()
                .running(List.of("/bin/proxy"), "/")
                .proxyFor(inner, directory, FailureClassifier.DEFAULT);

        assertThat(proxy.target()
                        .failure(KeyValueText.parse("step=exec errno=2", " "))
                        .reason())
                .isEqualTo("'serve' is not in the service's PATH");
    }
}
