package dev.reeve.server.http;

import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.base.value.Durations;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.provisioning.DeployedSpec;
import dev.reeve.server.provisioning.SpecBundles;
import dev.reeve.server.trust.TokenClaims;
import java.io.IOException;
import java.io.InputStream;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Consumer;

/** Fetches a node's spec. It retries, because a server that was just created may not be up yet. */
public record SpecFetcher(SpecBundles bundles, List<ServerAddress> servers, String token, Consumer<String> notes) {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(250);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(10);

    public SpecBundles.Opened fetch(Duration limit) throws IOException, InterruptedException {
        TokenClaims claims = TokenClaims.read(token)
                .filter(read -> read.kind() == TokenClaims.Kind.NODE)
                .orElseThrow(() -> new InvalidValueException(
                        "REEVE_TOKEN is not a whole token from `reeve token --node N --spec S`."));
        String have = new DeployedSpec(bundles.home(), claims.spec()).commit(bundles);
        long deadline = CurrentProcess.monotonicMillis() + limit.toMillis();
        for (Duration pause = FIRST_PAUSE; ; pause = Durations.nextBackoff(pause, LONGEST_PAUSE)) {
            StringJoiner failures = new StringJoiner("; ");
            boolean temporary = false;
            for (ServerAddress server : servers) {
                try (InputStream bundle = new ServerClient(server, new PinnedTrustManager(claims.authority()))
                        .bundle(token, claims.subject(), have)) {
                    SpecBundles.Opened opened = bundles.open(bundle);
                    notes.accept("got the spec " + opened.spec() + " from " + server);
                    return opened;
                } catch (IOException failure) {
                    temporary |= !(failure.getCause() instanceof CertificateException);
                    failures.add(server + ": " + ServerDialer.reason(failure));
                }
            }
            if (!temporary || CurrentProcess.monotonicMillis() + pause.toMillis() > deadline) {
                throw new IOException("cannot get the spec from " + failures);
            }
            notes.accept(failures + "; trying again in " + Durations.format(pause));
            Thread.sleep(pause);
        }
    }
}
