package dev.reeve.agent.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.tls.CertificateAuthority;
import dev.reeve.base.tls.CertificateIssuer;
import dev.reeve.base.tls.NodeKeyPair;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class ServerConnectionTest {
    private static final Duration LIMIT = Duration.ofMinutes(1);

    private final List<String> dialled = new CopyOnWriteArrayList<>();
    private final CountDownLatch revoked = new CountDownLatch(1);
    private FakeFleetServer first;
    private FakeFleetServer second;
    private ServerConnection connection;

    @BeforeEach
    void startServers(@TempDir Path directory) throws Exception {
        CertificateAuthority authority = CertificateIssuer.createAuthority();
        first = new FakeFleetServer(authority, directory, _ -> unavailable("first"));
        second = new FakeFleetServer(authority, directory, _ -> unavailable("second"));
        NodeKeyPair keys = NodeKeyPair.generate();
        NodeIdentity identity = NodeFixture.identity(
                List.of(first.address().toString(), second.address().toString()),
                CertificateAuthority.fingerprint(authority.certificate()),
                keys.own(),
                authority.certify("alpha", "0a", keys.offered(), Duration.ofDays(1)));
        connection = new NodeFixture(directory).connection(identity, revoked::countDown);
    }

    @AfterEach
    void stop() throws Exception {
        connection.stop();
        first.close();
        second.close();
    }

    private FakeFleetServer.Reply unavailable(String server) {
        dialled.add(server);
        return new FakeFleetServer.Reply(503, Map.of("message", server + " is down"));
    }

    @Test
    void triesTheServersInTurnAndStartsOverWhenAllHaveFailed() {
        connection.start();

        await().atMost(LIMIT).until(() -> dialled.size() >= 4);
        assertThat(List.copyOf(dialled)).startsWith("first", "second", "first", "second");
        assertThat(connection.isConnected()).isFalse();
    }

    @Test
    void aWaitForContactFailsWithEachServersReason() {
        connection.start();

        assertThatThrownBy(() -> connection.awaitContact(LIMIT))
                .isInstanceOf(IOException.class)
                .hasMessageContainingAll(first.address() + ": first is down", second.address() + ": second is down");
    }

    @Test
    void aServerThatDoesNotKnowTheNodeLeadsToAdviceAndNotToRemoval() {
        first.handler = _ -> FakeFleetServer.Reply.error(401, ErrorCode.UNAUTHORIZED, "Unknown node.");
        connection.start();

        await().atMost(LIMIT).until(() -> connection.lastFailure().isPresent());
        assertThat(connection.lastFailure().orElseThrow()).contains("reeve node token --node alpha");
        assertThat(revoked.getCount()).isOne();
    }

    @Test
    void aRevokedNodeReportsThatAndTriesNoOtherServer() throws InterruptedException {
        first.handler = _ -> FakeFleetServer.Reply.error(403, ErrorCode.REVOKED, "Revoked.");
        connection.start();

        revoked.await();
        connection.stop();
        assertThat(second.requests).isEmpty();
    }
}
