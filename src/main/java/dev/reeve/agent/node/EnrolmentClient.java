package dev.reeve.agent.node;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Progress;
import dev.reeve.api.request.AgentRequest;
import dev.reeve.api.wire.EnrolmentRequest;
import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.base.tls.CertificateAuthority;
import dev.reeve.base.tls.NodeKeyPair;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerAddress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;

/** Obtains a machine's first certificate. The key is stored until then, so that a retry makes the same request. */
record EnrolmentClient(ReeveHome home, NodeWorkload workload, AgentRequest.Join request, Progress progress) {
    private static final int VERSION = 1;
    private static final int DEFAULT_MTU = 1500;
    private static final Duration PAUSE = Duration.ofSeconds(1);

    private record Draft(int version, NodeKeyPair keys) {}

    NodeIdentity run(String name) throws IOException, InterruptedException {
        ServerDialer dialer = new ServerDialer(new PinnedTrustManager(authority()), null, null);
        Path file = NodeIdentity.file(home).resolveSibling("joining.json");
        NodeKeyPair keys = StoredJson.read(file, VERSION, Draft.class)
                .orElse(new Draft(VERSION, NodeKeyPair.generate()))
                .keys();
        Directories.createPrivate(requireNonNull(file.getParent()));
        Directories.replacePrivate(file, Json.write(new Draft(VERSION, keys)));
        List<String> volumes = Directories.list(home.state().resolve("volumes")).stream()
                .map(directory -> directory.getFileName().toString())
                .toList();
        EnrolmentRequest enrolment = new EnrolmentRequest(name, keys.offered(), request.token(), volumes);
        EnrolmentRequest.Answer answer = requestCertificate(dialer, enrolment, file);
        if (answer.certificate() == null) {
            String command = "reeve node approve " + name + " --code " + NodeKeyPair.approvalCode(keys.offered());
            progress.note("", "Waiting to be approved. In the fleet, run: " + command);
        }
        while (answer.certificate() == null) {
            Thread.sleep(PAUSE);
            try {
                answer = requestCertificate(dialer, enrolment, file);
            } catch (IOException unreachable) {
                // The server has answered before, so keep trying.
            }
        }
        NodeIdentity identity = new NodeIdentity(
                NodeIdentity.VERSION,
                name,
                request.servers().stream().map(ServerAddress::toString).toList(),
                answer.authorities(),
                keys.own(),
                answer.certificate(),
                Instant.now(),
                DEFAULT_MTU);
        // A fleet that does not know this node, for example after losing its store, would remove all its services.
        Optional<NodeIdentity> former = NodeIdentity.read(home);
        if (former.isEmpty()
                || !CertificateAuthority.areOfSameNode(former.get().certificate(), identity.certificate())) {
            workload.abandon();
        }
        identity.write(home);
        Files.delete(file);
        return identity;
    }

    private String authority() {
        if (request.token() != null) {
            return BearerToken.read(request.token())
                    .orElseThrow(() -> new InvalidValueException(
                            "The token is incomplete or malformed. Get one with `reeve node token`."))
                    .authority();
        }
        if (request.authority() == null || !request.authority().matches("[0-9a-f]{64}")) {
            throw new InvalidValueException(
                    "Give --token, from `reeve node token`. To wait for approval instead, give --authority with the fingerprint that `reeve server init` shows.");
        }
        return request.authority();
    }

    private EnrolmentRequest.Answer requestCertificate(ServerDialer dialer, EnrolmentRequest enrolment, Path draft)
            throws IOException {
        StringJoiner failures = new StringJoiner("; ");
        for (ServerAddress server : request.servers()) {
            try {
                return dialer.post(server, ServerDialer.JOIN, enrolment, EnrolmentRequest.Answer.class);
            } catch (IOException failure) {
                failures.add(server + ": " + ServerDialer.reason(failure));
            } catch (RefusedException denial) {
                if (denial.code() == ErrorCode.REVOKED_KEY) {
                    Files.delete(draft);
                }
                throw denial;
            }
        }
        throw new IOException("cannot join through " + failures);
    }
}
