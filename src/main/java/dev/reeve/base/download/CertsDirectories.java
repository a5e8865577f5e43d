package dev.reeve.base.download;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.base.http.PermanentFailureException;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.MountGuard;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;

/** A host's files in {@code certs.d}: authorities (*.crt), and client certificates (*.cert) with keys (*.key). */
record CertsDirectories(List<Path> files, DownloadListener listener) {
    /** The key store never leaves memory. */
    private static final char[] NO_PASSWORD = {};

    /** {@code host} is {@code HOST[:PORT]}. The directory for port 443 may be named with it or without. */
    static CertsDirectories of(String host, DownloadEnvironment environment, DownloadListener listener) {
        String bare = host.replaceFirst(":443$", "");
        List<String> names = bare.matches(".*:\\d+") ? List.of(bare) : List.of(bare, bare + ":443");
        List<Path> files = new ArrayList<>();
        for (Path configuration : environment.configurationDirectories()) {
            for (String tool : List.of("docker", "containers")) {
                for (String name : names) {
                    Path directory = configuration.resolve(tool, "certs.d", name);
                    try {
                        if (Files.isDirectory(MountGuard.check(directory))) {
                            files.addAll(Directories.list(directory));
                        }
                    } catch (IOException unreadable) {
                        listener.note("ignoring " + directory + ": " + Errno.reason(unreadable));
                    }
                }
            }
        }
        return new CertsDirectories(files, listener);
    }

    List<Certificate> authorities() throws IOException, GeneralSecurityException {
        List<Certificate> all = new ArrayList<>();
        for (Path file : filesEndingWith(".crt")) {
            List<Certificate> found = Files.isReadable(file) ? TrustedCertificates.readPem(file) : List.of();
            if (found.isEmpty()) {
                listener.note("ignoring " + file + ": it cannot be read, or holds no certificate in PEM");
            }
            all.addAll(found);
        }
        return all;
    }

    /** A key that only root may read is skipped, since the registry may not ask for it. */
    KeyManager[] clientCertificates() throws IOException, GeneralSecurityException {
        for (Path key : filesEndingWith(".key")) {
            requireSibling(key, ".cert");
        }
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (Path file : filesEndingWith(".cert")) {
            Path key = requireSibling(file, ".key");
            if (!Files.isReadable(file) || !Files.isReadable(key)) {
                listener.note("ignoring " + file + ": this user may not read it, or its key");
                continue;
            }
            List<Certificate> chain = TrustedCertificates.readPem(file);
            if (chain.isEmpty()) {
                throw new PermanentFailureException("the file " + file + " holds no certificate in PEM");
            }
            store.setKeyEntry("client" + store.size(), Keys.read(key), NO_PASSWORD, chain.toArray(Certificate[]::new));
        }
        KeyManagerFactory factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        factory.init(store, NO_PASSWORD);
        return factory.getKeyManagers();
    }

    private Path requireSibling(Path file, String extension) throws PermanentFailureException {
        Path partner = Path.of(file.toString().replaceFirst("\\.\\w+$", extension));
        if (!files.contains(partner)) {
            throw new PermanentFailureException("the file " + file + " needs " + partner.getFileName()
                    + " beside it; an authority's file ends in .crt, and a client certificate's in .cert");
        }
        return partner;
    }

    private List<Path> filesEndingWith(String extension) {
        return files.stream()
                .filter(file -> file.toString().endsWith(extension))
                .toList();
    }

    /** A separate class, so that Bouncy Castle is loaded only if there is a key. */
    private static final class Keys {
        /** PKCS #8, or OpenSSL's traditional RSA and EC formats. */
        static PrivateKey read(Path file) throws PermanentFailureException {
            try (PEMParser parser = new PEMParser(Files.newBufferedReader(file, ISO_8859_1))) {
                for (Object block = parser.readObject(); block != null; block = parser.readObject()) {
                    if ((block instanceof PEMKeyPair pair ? pair.getPrivateKeyInfo() : block)
                            instanceof PrivateKeyInfo key) {
                        return new JcaPEMKeyConverter().getPrivateKey(key);
                    }
                }
            } catch (IOException | IllegalArgumentException | IllegalStateException damaged) {
                // Reported below, without the parser's message, which may quote the key.
            }
            throw new PermanentFailureException(
                    "the file " + file + " holds no private key in PEM, or an encrypted one");
        }
    }
}
