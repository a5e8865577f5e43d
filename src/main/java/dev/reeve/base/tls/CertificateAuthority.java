package dev.reeve.base.tls;

import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.security.auth.x500.X500Principal;

/** A certificate authority's certificate and private key, in PEM. */
public record CertificateAuthority(String certificate, String key) {
    private static final Pattern NODE = Pattern.compile("CN=([^,]+),OU=(\\p{XDigit}+)");

    /** A certificate's node and its ID, both empty for a server, and the fingerprint of the signing authority. */
    public record Subject(String node, String id, Instant expires, String authority) {
        public boolean isServer() {
            return node.isEmpty();
        }
    }

    public static String fingerprint(String certificate) throws IOException {
        return PinnedTrustManager.fingerprint(Pem.certificate(certificate));
    }

    /** Issues a node's client certificate. The caller must have validated the node's name. */
    public String certify(String node, String id, String offeredKey, Duration lifetime) throws IOException {
        return CertificateIssuer.certifyNode(
                this, "CN=" + node + ",OU=" + id, NodeKeyPair.parsePublicKey(offeredKey), lifetime);
    }

    /** Whether two certificates belong to the same node. A fleet gives an unknown machine a new id. */
    public static boolean areOfSameNode(String one, String other) throws IOException {
        X500Principal subject = Pem.certificate(one).getSubjectX500Principal();
        return subject.equals(Pem.certificate(other).getSubjectX500Principal());
    }

    /** Returns the subject if one of these authorities signed the certificate. The caller must check the expiry. */
    public static Optional<Subject> subjectOf(X509Certificate shown, List<String> authorities) throws IOException {
        for (String text : authorities) {
            X509Certificate authority = Pem.certificate(text);
            if (shown.getIssuerX500Principal().equals(authority.getSubjectX500Principal())) {
                return verifiedSubject(shown, authority);
            }
        }
        return Optional.empty();
    }

    private static Optional<Subject> verifiedSubject(X509Certificate shown, X509Certificate authority)
            throws IOException {
        Instant expires = shown.getNotAfter().toInstant();
        String signer = PinnedTrustManager.fingerprint(authority);
        try {
            shown.verify(authority.getPublicKey());
            if (PinnedTrustManager.isForServer(shown)) {
                return Optional.of(new Subject("", "", expires, signer));
            }
        } catch (GeneralSecurityException forged) {
            return Optional.empty();
        }
        Matcher node = NODE.matcher(shown.getSubjectX500Principal().getName());
        return node.matches()
                ? Optional.of(new Subject(node.group(1), node.group(2), expires, signer))
                : Optional.empty();
    }

    @Override
    public String toString() {
        return certificate;
    }
}
