package dev.reeve.agent.health;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.download.TrustedCertificates;
import dev.reeve.manifest.spec.Probe;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import org.eclipse.jetty.util.ssl.SslContextFactory;

/** Sets up TLS for an HTTPS probe, with the certificates that the probe should accept. */
final class ProbeTrust {
    private ProbeTrust() {}

    /** The first write to the result starts the handshake, which checks the certificate against {@code host}. */
    static Socket secure(Socket plain, String host, Probe.Trust trust) throws IOException {
        try {
            SSLSocket socket =
                    (SSLSocket) context(trust).getSocketFactory().createSocket(plain, host, plain.getPort(), true);
            SSLParameters parameters = socket.getSSLParameters();
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
            socket.setSSLParameters(parameters);
            return socket;
        } catch (GeneralSecurityException unusable) {
            throw new IOException("cannot use ca_file: " + unusable.getMessage(), unusable);
        }
    }

    private static SSLContext context(Probe.Trust trust) throws IOException, GeneralSecurityException {
        if (!trust.insecure() && trust.caFile() == null) {
            return SSLContext.getDefault();
        }
        SSLContext context = SSLContext.getInstance("TLS");
        // Jetty's is an extended trust manager, which is responsible for the host name check, and so skips that too.
        TrustManager[] trusted = trust.insecure()
                ? SslContextFactory.TRUST_ALL_CERTS
                : TrustedCertificates.trustManagersFor(Path.of(requireNonNull(trust.caFile())));
        context.init(null, trusted, null);
        return context;
    }
}
