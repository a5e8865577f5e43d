package dev.reeve.server.trust;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.tls.CertificateAuthority;
import dev.reeve.base.tls.CertificateIssuer;
import dev.reeve.base.tls.NodeKeyPair;
import dev.reeve.base.tls.Pem;
import dev.reeve.base.tls.PinnedTrustManager;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServerKeyStoreTest {
    private ServerKeyStore store;

    @BeforeEach
    void bootstrap(@TempDir Path directory) throws Exception {
        store = new ServerKeyStore(directory.resolve("server"));
        assertThat(store.bootstrap(List.of())).isTrue();
    }

    @Test
    void onlyAClientThatPinsTheAuthorityTrustsTheServer() throws Exception {
        X509Certificate[] chain = chain();
        String other = CertificateAuthority.fingerprint(
                CertificateIssuer.createAuthority().certificate());

        new PinnedTrustManager(store.fingerprint()).checkServerTrusted(chain, "EC");
        assertThatThrownBy(() -> new PinnedTrustManager(other).checkServerTrusted(chain, "EC"))
                .isInstanceOf(CertificateException.class);
        assertThat(chain[0].getBasicConstraints()).as("not a CA").isEqualTo(-1);
        assertThat(chain[1].getBasicConstraints())
                .as("a CA without intermediates")
                .isZero();
    }

    @Test
    void theCertificateIsReissuedOnlyForANewNameOrAuthority() throws Exception {
        X509Certificate named = chain("example.test", "2001:db8::1")[0];
        assertThat(named.getSubjectAlternativeNames())
                .contains(List.of(2, "reeve-server"), List.of(2, "example.test"), List.of(7, "2001:db8:0:0:0:0:0:1"));

        assertThat(store.bootstrap(List.of("2001:db8::1"))).isFalse();
        assertThat(chain()[0]).isEqualTo(named);

        store.install(CertificateIssuer.createAuthority());
        assertThat(chain()[0].getIssuerX500Principal())
                .isEqualTo(store.authority().getSubjectX500Principal())
                .isNotEqualTo(named.getIssuerX500Principal());
    }

    @Test
    void aNodesCertificateNamesTheNodeAndCannotServe() throws Exception {
        String pem = store.signer().certify("n1", "ab12", NodeKeyPair.generate().offered(), Duration.ofDays(2));
        X509Certificate node =
                Pem.certificate(Files.writeString(store.directory().resolve("node.crt"), pem));

        assertThat(CertificateAuthority.subjectOf(node, List.of(store.signer().certificate())))
                .hasValueSatisfying(subject -> {
                    assertThat(subject.node() + " " + subject.id()).isEqualTo("n1 ab12");
                    assertThat(Duration.between(Instant.now(), subject.expires())
                                    .toHours())
                            .isEqualTo(47);
                });
        assertThat(CertificateAuthority.subjectOf(
                        node, List.of(CertificateIssuer.createAuthority().certificate())))
                .isEmpty();
        assertThatThrownBy(() -> new PinnedTrustManager(store.fingerprint())
                        .checkServerTrusted(new X509Certificate[] {node, store.authority()}, "EC"))
                .hasMessageContaining("not a server certificate");
    }

    @Test
    void onlyTheOwnerCanReadPrivateKeys() throws IOException {
        for (Path key : List.of(
                store.authorityKeyFile(), store.serverFile(), store.keys().file())) {
            assertThat(Files.getPosixFilePermissions(key))
                    .allMatch(permission -> permission.name().startsWith("OWNER"));
        }
    }

    private X509Certificate[] chain(String... names) throws Exception {
        return Arrays.stream(store.identity(List.of(names)).getCertificateChain("server"))
                .map(X509Certificate.class::cast)
                .toArray(X509Certificate[]::new);
    }
}
