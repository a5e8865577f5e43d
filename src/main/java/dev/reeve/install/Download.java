package dev.reeve.install;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.download.Downloads;
import dev.reeve.download.Remote;
import dev.reeve.download.Sha256;
import dev.reeve.linux.Self;
import dev.reeve.manifest.spec.Install;
import dev.reeve.manifest.spec.SecretValue;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** The one file that an {@link Install} comes to on this machine, and the proof that it is the right one. */
final class Download {
    private final Install install;
    private final Downloads downloads;
    private final Cache cache;
    private final Source source;
    private final Remote remote;
    private final String name;
    private final String sha256;

    /** Asks the server whatever it takes to know the file's SHA-256. */
    Download(Install install, Optional<SecretValue> token, Downloads downloads, Cache cache)
            throws IOException, InterruptedException {
        this.install = install;
        this.downloads = downloads;
        this.cache = cache;
        String pattern = forThisMachine(install.files(), install.release() == null ? "url" : "asset");
        if (install.release() == null) {
            String tag = requireNonNullElse(install.version(), "");
            remote = new Remote(URI.create(filled(pattern, tag)), login(token));
            source = new Source.Plain(tag, remote);
            name = remote.url().getRawPath().replaceFirst(".*/", "");
        } else {
            source = Source.GitHub.lookUp(install, login(token), downloads, cache);
            name = filled(pattern, source.tag());
            remote = source.locate(name);
        }
        sha256 = install.proof().checksums() != null
                ? fromChecksums(install.proof().checksums())
                : declaredSha256();
    }

    String name() {
        return name;
    }

    String sha256() {
        return sha256;
    }

    /** Returns the file, whole and checked. */
    Path fetch() throws IOException, InterruptedException {
        Path file = cache.partOf(sha256);
        boolean resumed = Files.exists(file);
        String found = resumed && Sha256.of(file).equals(sha256) ? sha256 : complete(file);
        if (resumed && !found.equals(sha256)) {
            found = complete(file);
        }
        if (!found.equals(sha256)) {
            throw new IOException(name + " has the SHA-256 " + found + ", not " + sha256 + ", and was thrown away");
        }
        if (install.proof().signature() != null) {
            try (InputStream signed = Files.newInputStream(file)) {
                verify(install.proof().signature(), signed, name);
            }
        }
        return file;
    }

    /** Returns its SHA-256, and deletes it if that is the wrong one. */
    private String complete(Path file) throws IOException, InterruptedException {
        downloads.resume(remote, name, file, install.maxSize());
        String found = Sha256.of(file);
        if (!found.equals(sha256)) {
            Files.delete(file);
        }
        return found;
    }

    private String declaredSha256() throws IOException {
        String declared = forThisMachine(install.proof().sha256(), "sha256");
        if (declared.equals(Install.LISTED) && source instanceof Source.GitHub release) {
            demandTrust(release.api());
            return release.listedSha256(name);
        }
        return declared;
    }

    private String fromChecksums(String pattern) throws IOException, InterruptedException {
        Remote listing = beside(pattern);
        String signature = install.proof().checksumsSignature();
        if (signature == null) {
            demandTrust(listing);
        }
        byte[] text = downloads.small(listing);
        if (signature != null) {
            verify(signature, new ByteArrayInputStream(text), "its checksum file");
        }
        return Checksums.find(new String(text, UTF_8), name);
    }

    private void demandTrust(Remote origin) throws IOException {
        if (!origin.isSecure() && install.proof().signature() == null) {
            throw new IOException("a checksum from " + origin + " proves nothing; use HTTPS, a signature or sha256");
        }
    }

    private void verify(String pattern, InputStream signed, String what) throws IOException, InterruptedException {
        Signatures.verify(requireNonNull(install.proof().key()), downloads.small(beside(pattern)), signed, what);
    }

    private Remote beside(String pattern) throws IOException {
        return source.locate(filled(pattern, source.tag()).replace("{asset}", name));
    }

    private static String filled(String pattern, String tag) {
        return pattern.replace("{tag}", tag)
                .replace("{version}", tag.replaceFirst("^v(?=\\d)", ""))
                .replace("{arch}", Self.architecture());
    }

    private static String forThisMachine(Map<String, String> values, String key) throws IOException {
        String value = values.getOrDefault(Self.architecture(), values.get(Install.ANY));
        if (value == null) {
            throw new IOException("install." + key + " has nothing for " + Self.architecture());
        }
        return value;
    }

    private static Map<String, String> login(Optional<SecretValue> token) throws IOException {
        Optional<String> text = token.map(value -> new String(value.reveal(), UTF_8).strip());
        if (text.isPresent() && !text.get().matches("[!-~]+")) {
            throw new IOException("its token_secret is empty, or is not one word");
        }
        return text.map(word -> Map.of(Remote.AUTHORIZATION, "Bearer " + word)).orElse(Map.of());
    }
}
