package dev.reeve.server.trust;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileMutex;
import dev.reeve.base.linux.LocalAddresses;
import dev.reeve.base.tls.CertificateAuthority;
import dev.reeve.base.tls.CertificateIssuer;
import dev.reeve.base.tls.Pem;
import dev.reeve.base.tls.PinnedTrustManager;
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

/** The directory of a server's keys and certificates. The authority's certificate is made last, and marks it as whole. */
public record ServerKeyStore(Path directory) {
    /** Every certificate has it, so that a client which has the authority needs to know none of the machine's names. */
    public static final String COMMON_NAME = "reeve-server";

    private static final Duration RENEWAL = Duration.ofDays(30);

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
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    "host not bootstrapped: there is no " + authorityFile() + ". Run `reeve server init`.");
        }
        return this;
    }

    /** Makes what is missing, and replaces nothing. Returns whether the authority is new. */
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

    /** Of the fleet's secrets. */
    public Path sealingKeyFile() {
        return directory.resolve("secrets.key");
    }

    /** The files that each of a fleet's servers must have, by name. */
    public Map<String, String> export() throws IOException {
        Map<String, String> files = new TreeMap<>();
        for (Path file : shared()) {
            if (Files.exists(file)) {
                files.put(file.getFileName().toString(), Files.readString(file));
            }
        }
        return files;
    }

    /** Whether taking these would replace an authority, or a key to secrets. */
    public boolean differFrom(Map<String, String> files) throws IOException {
        Map<String, String> own = export();
        return Stream.of(authorityFile(), sealingKeyFile())
                .map(file -> file.getFileName().toString())
                .anyMatch(name -> own.containsKey(name)
                        && files.containsKey(name)
                        && !own.get(name).equals(files.get(name)));
    }

    /** Keys that are replaced stay beside the new ones. Those of tokens are kept if the authority is, since they may be newer. */
    public void adopt(Map<String, String> files, List<String> names) throws IOException, InterruptedException {
        Directories.createPrivate(directory);
        boolean replaces = differFrom(files);
        String suffix = ".replaced-" + Instant.now().getEpochSecond();
        try (FileMutex _ = FileMutex.on(authorityFile())) {
            for (Path file : shared()) {
                String text = files.get(file.getFileName().toString());
                if (text != null && replaces && Files.exists(file)) {
                    Files.copy(file, Path.of(file + suffix), StandardCopyOption.COPY_ATTRIBUTES);
                }
                if (text != null && (replaces || Files.notExists(file))) {
                    Directories.replaceSecretly(file, text);
                }
            }
        }
        bootstrap(names);
    }

    /** The authority's certificate comes last. */
    private List<Path> shared() {
        return List.of(sealingKeyFile(), keys().file(), authorityKeyFile(), authorityFile());
    }

    /** With its key. */
    public CertificateAuthority signer() throws IOException {
        return new CertificateAuthority(Files.readString(authorityFile()), Files.readString(authorityKeyFile()));
    }

    /** In place of the one that it has, if any. Safe to repeat. */
    public void install(CertificateAuthority authority) throws IOException, InterruptedException {
        try (FileMutex _ = FileMutex.on(authorityFile())) {
            write(authority);
        }
    }

    private void write(CertificateAuthority authority) throws IOException {
        Directories.replaceSecretly(authorityKeyFile(), authority.key());
        Directories.replace(authorityFile(), authority.certificate());
    }

    /** The server's key and certificate, by which this host is known to the fleet's servers too. */
    public String asCaller() throws IOException {
        return Files.readString(serverFile());
    }

    public X509Certificate authority() throws IOException {
        return Pem.certificate(authorityFile());
    }

    public String fingerprint() throws IOException {
        return PinnedTrustManager.fingerprint(authority());
    }

    /** The key and the chain to serve with. The certificate is issued anew when it lacks a name or is about to expire. */
    public KeyStore identity(List<String> further) throws IOException, InterruptedException {
        Set<String> names = namesOfHost(further);
        try (FileMutex _ = FileMutex.on(authorityFile())) {
            if (Files.notExists(serverFile()) || !suits(Pem.certificate(serverFile()), names)) {
                Directories.replaceSecretly(serverFile(), CertificateIssuer.issueServer(signer(), COMMON_NAME, names));
            }
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            store.setKeyEntry("server", Pem.key(serverFile()), new char[0], new X509Certificate[] {
                Pem.certificate(serverFile()), authority()
            });
            return store;
        } catch (GeneralSecurityException unusable) {
            throw new IOException("cannot use " + serverFile() + ": " + unusable.getMessage(), unusable);
        }
    }

    private boolean suits(X509Certificate certificate, Set<String> names)
            throws CertificateParsingException, IOException {
        return certificate.getIssuerX500Principal().equals(authority().getSubjectX500Principal())
                && certificate.getNotAfter().toInstant().isAfter(Instant.now().plus(RENEWAL))
                && certificate.getSubjectAlternativeNames().stream()
                        .map(name -> name.get(1))
                        .toList()
                        .containsAll(names);
    }

    private static Set<String> namesOfHost(List<String> further) throws IOException {
        Set<String> names = new TreeSet<>(List.of(COMMON_NAME, "localhost", "127.0.0.1"));
        Stream.of(CurrentProcess.hostName())
                .filter(name -> name.matches("[A-Za-z0-9][A-Za-z0-9.-]*"))
                .forEach(names::add);
        names.addAll(LocalAddresses.ofHost());
        further.forEach(name ->
                names.add(name.contains(":") ? InetAddress.ofLiteral(name).getHostAddress() : name));
        return names;
    }
}
