package dev.reeve.node;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.AgentApi;
import dev.reeve.api.MembershipApi;
import dev.reeve.daemon.Home;
import dev.reeve.json.Json;
import dev.reeve.json.StoredJson;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.server.trust.Authority;
import dev.reeve.server.trust.Denial;
import dev.reeve.server.trust.Keys;
import dev.reeve.server.trust.Pass;
import dev.reeve.server.trust.Pin;
import dev.reeve.wire.Enrolment;
import dev.reeve.wire.ServerDialer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.StringJoiner;

/** Gets a machine its first certificate. Its key is kept until then, so that a second try is the same request. */
record Joining(Home home, Workload workload, MembershipApi.Request request, AgentApi.Progress progress) {
    private static final int VERSION = 1;
    private static final int USUAL_MTU = 1500;
    private static final Duration PAUSE = Duration.ofSeconds(1);

    private record Draft(int version, Keys keys) {}

    Identity run(String name) throws IOException, InterruptedException {
        ServerDialer dialer = new ServerDialer(new Pin(authority()), null, null);
        Path file = Identity.file(home).resolveSibling("joining.json");
        Keys keys = StoredJson.read(file, VERSION, Draft.class)
                .orElse(new Draft(VERSION, Keys.make()))
                .keys();
        Folders.createPrivate(requireNonNull(file.getParent()));
        Folders.replaceSecretly(file, Json.write(new Draft(VERSION, keys)));
        Enrolment enrolment = new Enrolment(
                name,
                keys.offered(),
                request.token(),
                Folders.list(home.state().resolve("volumes")).stream()
                        .map(folder -> folder.getFileName().toString())
                        .toList());
        Enrolment.Answer answer = ask(dialer, enrolment, file);
        if (answer.certificate() == null) {
            progress.note(
                    "",
                    "Waiting to be approved. In the fleet, run: reeve node approve " + name + " --code "
                            + Keys.code(keys.offered()));
        }
        while (answer.certificate() == null) {
            Thread.sleep(PAUSE);
            try {
                answer = ask(dialer, enrolment, file);
            } catch (IOException serverIsAway) {
                // It has answered before, so it is worth waiting for.
            }
        }
        Identity identity = new Identity(
                Identity.VERSION,
                name,
                request.servers().stream().map(ServerAddress::toString).toList(),
                answer.authorities(),
                keys.own(),
                answer.certificate(),
                Instant.now(),
                USUAL_MTU);
        // A fleet that does not know this node, as after the loss of its store, would have it remove all that it runs.
        Optional<Identity> former = Identity.read(home);
        if (former.isEmpty() || !Authority.areOfSameNode(former.get().certificate(), identity.certificate())) {
            workload.abandon();
        }
        identity.write(home);
        Files.delete(file);
        return identity;
    }

    private String authority() {
        if (request.token() != null) {
            return Pass.read(request.token())
                    .orElseThrow(() -> new InvalidValueException("That is not a whole token from `reeve node token`."))
                    .authority();
        }
        if (request.authority() == null || !request.authority().matches("[0-9a-f]{64}")) {
            throw new InvalidValueException(
                    "Give --token, from `reeve node token`. To wait for approval instead, give --authority with the fingerprint that `reeve server init` shows.");
        }
        return request.authority();
    }

    private Enrolment.Answer ask(ServerDialer dialer, Enrolment enrolment, Path draft) throws IOException {
        StringJoiner failures = new StringJoiner("; ");
        for (ServerAddress server : request.servers()) {
            try {
                return dialer.post(server, ServerDialer.JOIN, enrolment, Enrolment.Answer.class);
            } catch (IOException failure) {
                failures.add(server + ": " + ServerDialer.reason(failure));
            } catch (Denial denial) {
                if (denial.code().equals("revoked_key")) {
                    Files.delete(draft);
                }
                throw denial;
            }
        }
        throw new IOException("cannot join through " + failures);
    }
}
