package dev.reeve.base.tls;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Sha256;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** Trusts servers certified by one of these authorities, given as SHA-256 fingerprints. It ignores host names. */
public record PinnedTrustManager(List<String> authorities) implements X509TrustManager {
    private static final String SERVER_AUTHENTICATION = "1.3.6.1.5.5.7.3.1";

    public PinnedTrustManager(String authority) {
        this(List.of(authority));
    }

    public static String fingerprint(X509Certificate authority) throws IOException {
        try {
            return Sha256.of(authority.getEncoded());
        } catch (CertificateException damaged) {
            throw new IOException(damaged);
        }
    }

    static boolean isForServer(X509Certificate certificate) throws CertificateException {
        return requireNonNullElse(certificate.getExtendedKeyUsage(), List.of()).contains(SERVER_AUTHENTICATION);
    }

    public SSLSocketFactory socketFactory() throws IOException {
        return socketFactory(null);
    }

    /** Returns a socket factory. {@code identity} is the client's key and certificate in PEM, if it has them. */
    public SSLSocketFactory socketFactory(@Nullable String identity) throws IOException {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(identity == null ? new KeyManager[0] : keysOf(identity), new TrustManager[] {this}, null);
            return context.getSocketFactory();
        } catch (GeneralSecurityException impossible) {
            throw new IOException(impossible);
        }
    }

    private static KeyManager[] keysOf(String identity) throws IOException, GeneralSecurityException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        store.setKeyEntry("own", Pem.key(identity), new char[0], new X509Certificate[] {Pem.certificate(identity)});
        KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
        keys.init(store, new char[0]);
        return keys.getKeyManagers();
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String kind) throws CertificateException {
        if (chain.length != 2 || !authorities.contains(Sha256.of(chain[1].getEncoded()))) {
            throw new CertificateException("it is not the server that made the token");
        }
        try {
            chain[0].verify(chain[1].getPublicKey());
        } catch (GeneralSecurityException forged) {
            throw new CertificateException("its certificate is not signed by its certificate authority", forged);
        }
        if (!isForServer(chain[0])) {
            throw new CertificateException("its certificate is not a server certificate");
        }
        chain[0].checkValidity();
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String kind) throws CertificateException {
        throw new CertificateException("a pinned authority verifies only servers");
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
        return new X509Certificate[0];
    }
}
