package dev.reeve.server.trust;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.download.Sha256;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/** Trusts the servers that one authority has certified, known by its certificate's SHA-256, whatever their address. */
public record Pin(String sha256) implements X509TrustManager {
    private static final String SERVER_AUTHENTICATION = "1.3.6.1.5.5.7.3.1";

    static Pin of(X509Certificate authority) throws IOException {
        try {
            return new Pin(Sha256.of(authority.getEncoded()));
        } catch (CertificateException damaged) {
            throw new IOException(damaged);
        }
    }

    public SSLSocketFactory sockets() throws IOException {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(new KeyManager[0], new TrustManager[] {this}, null);
            return context.getSocketFactory();
        } catch (GeneralSecurityException impossible) {
            throw new IOException(impossible);
        }
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String kind) throws CertificateException {
        if (chain.length != 2 || !Sha256.of(chain[1].getEncoded()).equals(sha256)) {
            throw new CertificateException("it is not the server that made the token");
        }
        try {
            chain[0].verify(chain[1].getPublicKey());
        } catch (GeneralSecurityException forged) {
            throw new CertificateException("its certificate is not its authority's", forged);
        }
        if (!requireNonNullElse(chain[0].getExtendedKeyUsage(), List.of()).contains(SERVER_AUTHENTICATION)) {
            throw new CertificateException("its certificate is not one for a server");
        }
        chain[0].checkValidity();
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String kind) throws CertificateException {
        throw new CertificateException("a pin is for servers");
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
        return new X509Certificate[0];
    }
}
