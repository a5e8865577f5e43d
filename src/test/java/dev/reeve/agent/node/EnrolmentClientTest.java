package dev.reeve.agent.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.api.Progress;
import dev.reeve.api.request.AgentRequest;
import dev.reeve.api.wire.EnrolmentRequest;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.base.tls.CertificateAuthority;
import dev.reeve.base.tls.CertificateIssuer;
import dev.reeve.base.tls.NodeKeyPair;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class EnrolmentClientTest {
    private final List<String> notes = new ArrayList<>();
    private NodeFixture node;
    private CertificateAuthority authority;
    private String fingerprint;
    private FakeFleetServer server;

    @BeforeEach
    void startServer(@TempDir Path directory) throws Exception {
        node = new NodeFixture(directory);
        authority = CertificateIssuer.createAuthority();
        fingerprint = CertificateAuthority.fingerprint(authority.certificate());
        server = new FakeFleetServer(authority, directory, body -> certify(body, "0a"));
    }

    @AfterEach
    void stopServer() throws IOException {
        server.close();
    }

    private FakeFleetServer.Reply certify(String body, String id) {
        EnrolmentRequest request = Json.read(body, EnrolmentRequest.class);
        try {
            String certificate = authority.certify(request.name(), id, request.key(), Duration.ofDays(1));
            return new FakeFleetServer.Reply(200, new EnrolmentRequest.Answer(certificate, List.of(fingerprint)));
        } catch (IOException failure) {
            throw new AssertionError(failure);
        }
    }

    private NodeIdentity join(String token, String pinned) throws IOException, InterruptedException {
        Progress progress = new Progress() {
            @Override
            public void note(String service, String message) {
                notes.add(message);
            }
        };
        AgentRequest.Join request = new AgentRequest.Join(List.of(server.address()), token, pinned, null);
        return new EnrolmentClient(node.home, node.workload, request, progress).run("alpha");
    }

    private NodeIdentity join() throws IOException, InterruptedException {
        return join(BearerToken.generate(fingerprint).reveal(), null);
    }

    private List<String> offeredKeys() {
        return server.requests.stream()
                .map(body -> Json.read(body, EnrolmentRequest.class).key())
                .toList();
    }

    @Test
    void aRetryOffersTheSameKeyAndSuccessLeavesOnlyTheIdentity() throws Exception {
        server.handler = _ -> new FakeFleetServer.Reply(503, Map.of("message", "starting"));
        assertThatThrownBy(this::join).hasMessageContaining("cannot join through " + server.address());
        assertThat(FleetMembership.isNode(node.home)).isFalse();

        server.handler = body -> certify(body, "0a");
        assertThat(join()).isEqualTo(node.storedIdentity());
        assertThat(offeredKeys()).hasSize(2).containsOnly(offeredKeys().getFirst());
        Path file = NodeIdentity.file(node.home);
        assertThat(Directories.list(file.getParent())).containsExactly(file);
    }

    @Test
    void aRevokedKeyIsNotOfferedAgain() throws Exception {
        server.handler = _ -> FakeFleetServer.Reply.error(403, ErrorCode.REVOKED_KEY, "That key was revoked.");
        assertThatThrownBy(this::join).isInstanceOf(RefusedException.class);

        server.handler = body -> certify(body, "0a");
        join();
        assertThat(offeredKeys()).hasSize(2).doesNotHaveDuplicates();
    }

    @Test
    void withoutATokenItShowsTheKeysCodeAndWaitsForApproval() throws Exception {
        server.handler = body -> server.requests.size() == 1
                ? new FakeFleetServer.Reply(200, new EnrolmentRequest.Answer(null, List.of()))
                : certify(body, "0a");

        assertThat(join(null, fingerprint).authorities()).containsExactly(fingerprint);
        assertThat(notes)
                .singleElement()
                .asString()
                .endsWith("reeve node approve alpha --code "
                        + NodeKeyPair.approvalCode(offeredKeys().getLast()));
    }

    @Test
    void servicesBecomeUnmanagedOnlyIfTheFleetTakesTheMachineForANewNode() throws Exception {
        join();
        node.workload.calls.clear();
        join();
        assertThat(node.workload.calls).isEmpty();

        server.handler = body -> certify(body, "0b");
        join();
        assertThat(node.workload.calls).containsExactly("abandon");
    }

    @Test
    void theTokenIsNotSentToAServerOfAnotherAuthority() {
        assertThatThrownBy(() -> join(BearerToken.generate("0".repeat(64)).reveal(), null))
                .isInstanceOf(IOException.class);
        assertThat(server.requests).isEmpty();
    }

    @Test
    void aMalformedTokenOrFingerprintIsRefusedBeforeAnyRequest() {
        assertThatThrownBy(() -> join("reeve2.cut-off", null)).isInstanceOf(InvalidValueException.class);
        assertThatThrownBy(() -> join(null, "abc")).isInstanceOf(InvalidValueException.class);
        assertThat(server.requests).isEmpty();
    }
}
