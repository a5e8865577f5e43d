package dev.reeve.base.download;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.MountGuard;
import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** Reads certificate authorities. Nothing is cached, so one that was just added or renewed is seen. */
public final class TrustedCertificates {
    /** The CA bundles of Debian, Alpine and Arch, Fedora (new and old), openSUSE and OpenSSL. */
    private static final List<Path> BUNDLES = Stream.of(
                    "/etc/ssl/certs/ca-certificates.crt",
                    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                    "/etc/pki/tls/certs/ca-bundle.crt",
                    "/etc/ssl/ca-bundle.pem",
                    "/etc/ssl/cert.pem")
            .map(Path::of)
            .toList();

    /** Where OpenSSL and Go look when {@code SSL_CERT_DIR} is unset. */
    public static final List<Path> HOST_DIRECTORIES = List.of(Path.of("/etc/ssl/certs"), Path.of("/etc/pki/tls/certs"));

    private static final int MAX_FILE_BYTES = 8 << 20;
    private static final Pattern PEM = Pattern.compile("-----BEGIN CERTIFICATE-----([^-]*+)-----END");

    private TrustedCertificates() {}

    /** Trusts only the authorities in this file. */
    public static TrustManager[] trustManagersFor(Path file) throws IOException, GeneralSecurityException {
        return trustManagers(read(file));
    }

    /** Reads a file that must contain certificates, in PEM or DER. */
    static List<Certificate> read(Path file) throws IOException, CertificateException {
        try (InputStream input = new FileInputStream(file.toFile())) {
            return List.copyOf(CertificateFactory.getInstance("X.509").generateCertificates(input));
        }
    }

    static TrustManager[] trustManagers(Collection<Certificate> authorities)
            throws IOException, GeneralSecurityException {
        KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null, null);
        for (Certificate certificate : authorities) {
            store.setCertificateEntry("authority" + store.size(), certificate);
        }
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(store);
        return factory.getTrustManagers();
    }

    /** The authorities of the JDK, the host and the environment variables. Unusable files are reported to {@code listener}. */
    static Set<Certificate> loadDefaults(DownloadEnvironment environment, DownloadListener listener)
            throws IOException, GeneralSecurityException {
        TrustManagerFactory builtIn = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        builtIn.init((KeyStore) null);
        Set<Certificate> all =
                new HashSet<>(List.of(((X509TrustManager) builtIn.getTrustManagers()[0]).getAcceptedIssuers()));
        List<Path> files = new ArrayList<>(BUNDLES);
        for (Path directory : HOST_DIRECTORIES) {
            files.addAll(Files.isReadable(directory) ? Directories.list(directory) : List.of());
        }
        for (Path directory : environment.certificateDirectories()) {
            try {
                files.addAll(Directories.list(MountGuard.check(directory)));
            } catch (IOException unreadable) {
                listener.note("ignoring SSL_CERT_DIR: " + Errno.explain(unreadable));
            }
        }
        Set<Path> seen = new HashSet<>();
        for (Path file : files) {
            try {
                all.addAll(seen.add(file.toRealPath()) ? readPem(file) : List.of());
            } catch (IOException absentOrPrivate) {
                // Each host has only some of the bundles, and its directories hold other files too.
            }
        }
        for (Path file : environment.certificateFiles()) {
            try {
                List<Certificate> found = readPem(MountGuard.check(file).toRealPath());
                if (found.isEmpty()) {
                    listener.note("ignoring SSL_CERT_FILE: " + file + " holds no certificate in PEM");
                }
                all.addAll(found);
            } catch (IOException unreadable) {
                listener.note("ignoring SSL_CERT_FILE: " + Errno.explain(unreadable));
            }
        }
        return all;
    }

    /** Skips comments, keys and any certificate that Java cannot parse, so that one entry does not spoil a bundle. */
    static List<Certificate> readPem(Path file) throws IOException, CertificateException {
        if (!Files.isRegularFile(file) || Files.size(file) > MAX_FILE_BYTES) {
            return List.of();
        }
        CertificateFactory factory = CertificateFactory.getInstance("X.509");
        List<Certificate> certificates = new ArrayList<>();
        for (Matcher block = PEM.matcher(Files.readString(file, ISO_8859_1)); block.find(); ) {
            try {
                certificates.add(factory.generateCertificate(
                        new ByteArrayInputStream(Base64.getMimeDecoder().decode(block.group(1)))));
            } catch (CertificateException | IllegalArgumentException skipped) {
                // The others still count.
            }
        }
        return certificates;
    }
}
