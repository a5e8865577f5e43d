package dev.reeve.server.trust;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileMutex;
import dev.reeve.base.linux.LocalAddresses;
import dev.reeve.base.tls.CertificateAuthority;
import dev.reeve.base.tls.CertificateIssuer;
import dev.reeve.base.tls.Pem;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.host.daemon.DaemonFailure;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The directory of a server's keys and certificates. The CA certificate is written last, and marks it complete. */
public record ServerKeyStore(Path directory) {
    /** Every server certificate has this name, so a client that has the CA need not know the host's names. */
    public static final String COMMON_NAME = "reeve-server";

    private static final Duration RENEWAL_MARGIN = Duration.ofDays(30);

    public static ServerKeyStore of(ReeveHome home) {
        return new ServerKeyStore(home.etc().resolve("server"));
    }

    public Path authorityFile() {
        return directory.resolve("ca.crt");
    }

    public Path authorityKeyFile() {
        return directory.resolve("ca.key");
    }

    public Path serverFile() {
        return directory.resolve("server.pem");
    }

    public SigningKeys keys() {
        return new SigningKeys(directory.resolve("signing.json"));
    }

    public boolean exist() {
        return Files.exists(authorityFile());
    }

    public ServerKeyStore require() {
        if (!exist()) {
            throw DaemonFailure.of(
                    "host not bootstrapped: there is no " + authorityFile() + ". Run `reeve server init`.");
        }
        return this;
    }

    /** Creates whatever is missing, and replaces nothing. Returns true if the CA is new. */
    public boolean bootstrap(List<String> names) throws IOException, InterruptedException {
        boolean isNew;
        try (FileMutex _ = FileMutex.on(authorityFile())) {
            keys().createIfAbsent();
            isNew = !exist();
            if (isNew) {
                Files.deleteIfExists(serverFile());
                write(CertificateIssuer.createAuthority());
            }
        }
        identity(names);
        return isNew;
    }

    /** Returns the key that encrypts the fleet's secrets. */
    public Path sealingKeyFile() {
        return directory.resolve("secrets.key");
    }

    /** Returns the files that all of a fleet's servers must share, by name. */
    public Map<String, String> export() throws IOException {
        Map<String, String> files = new TreeMap<>();
        for (Path file : sharedFiles()) {
            if (Files.exists(file)) {
                files.put(file.getFileName().toString(), Files.readString(file));
            }
        }
        return files;
    }

    /** Returns true if adopting these files would replace the CA or the key for secrets. */
    public boolean differFrom(Map<String, String> files) throws IOException {
        Map<String, String> local = export();
        return Stream.of(authorityFile(), sealingKeyFile())
                .map(file -> file.getFileName().toString())
                .anyMatch(name -> local.containsKey(name)
                        && files.containsKey(name)
                        && !local.get(name).equals(files.get(name)));
    }

    /**
     * Installs exported files, with a backup of any that it replaces. If the CA stays the same, the signing keys are
     * kept, because they may be newer.
     */
    public void adopt(Map<String, String> files, List<String> names) throws IOException, InterruptedException {
        Directories.createPrivate(directory);
        boolean replaces = differFrom(files);
        String suffix = ".replaced-" + Instant.now().getEpochSecond();
        try (FileMutex _ = FileMutex.on(authorityFile())) {
            for (Path file : sharedFiles()) {
                String text = files.get(file.getFileName().toString());
                if (text != null && replaces && Files.exists(file)) {
                    Files.copy(file, Path.of(file + suffix), StandardCopyOption.COPY_ATTRIBUTES);
                }
                if (text != null && (replaces || Files.notExists(file))) {
                    Directories.replacePrivate(file, text);
                }
            }
        }
        bootstrap(names);
    }

    /** The CA certificate must be last. */
    private List<Path> sharedFiles() {
        return List.of(sealingKeyFile(), keys().file(), authorityKeyFile(), authorityFile());
    }

    public CertificateAuthority signer() throws IOException {
        return new CertificateAuthority(Files.readString(authorityFile()), Files.readString(authorityKeyFile()));
    }

    /** Replaces the CA. Safe to repeat. */
    public void install(CertificateAuthority authority) throws IOException, InterruptedException {
        try (FileMutex _ = FileMutex.on(authorityFile())) {
            write(authority);
        }
    }

    private void write(CertificateAuthority authority) throws IOException {
        Directories.replacePrivate(authorityKeyFile(), authority.key());
        Directories.replace(authorityFile(), authority.certificate());
    }

    /** Returns the server's key and certificate in PEM, which also identify this host to the fleet's servers. */
    public String clientIdentity() throws IOException {
        return Files.readString(serverFile());
    }

    public X509Certificate authority() throws IOException {
        return Pem.certificate(authorityFile());
    }

    public String fingerprint() throws IOException {
        return PinnedTrustManager.fingerprint(authority());
    }

    /** Returns the TLS key and chain. Reissues the certificate if it lacks a name or is about to expire. */
    public KeyStore identity(List<String> extraNames) throws IOException, InterruptedException {
        Set<String> names = namesOfHost(extraNames);
        try (FileMutex _ = FileMutex.on(authorityFile())) {
            if (Files.notExists(serverFile()) || !isUsable(Pem.certificate(serverFile()), names)) {
                Directories.replacePrivate(serverFile(), CertificateIssuer.issueServer(signer(), COMMON_NAME, names));
            }
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            X509Certificate[] chain = {Pem.certificate(serverFile()), authority()};
            store.setKeyEntry("server", Pem.key(serverFile()), new char[0], chain);
            return store;
        } catch (GeneralSecurityException unusable) {
            throw new IOException("cannot use " + serverFile() + ": " + unusable.getMessage(), unusable);
        }
    }

    private boolean isUsable(X509Certificate certificate, Set<String> names)
            throws CertificateParsingException, IOException {
        return certificate.getIssuerX500Principal().equals(authority().getSubjectX500Principal())
                && certificate.getNotAfter().toInstant().isAfter(Instant.now().plus(RENEWAL_MARGIN))
                && certificate.getSubjectAlternativeNames().stream()
                        .map(name -> name.get(1))
                        .toList()
                        .containsAll(names);
    }

    private static Set<String> namesOfHost(List<String> extraNames) throws IOException {
        Set<String> names = new TreeSet<>(List.of(COMMON_NAME, "localhost", "127.0.0.1"));
        Stream.of(CurrentProcess.hostName())
                .filter(name -> name.matches("[A-Za-z0-9][A-Za-z0-9.-]*"))
                .forEach(names::add);
        names.addAll(LocalAddresses.ofHost());
        extraNames.forEach(name ->
                names.add(name.contains(":") ? InetAddress.ofLiteral(name).getHostAddress() : name));
        return names;
    }
}
