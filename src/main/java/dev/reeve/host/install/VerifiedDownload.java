package dev.reeve.host.install;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.download.Downloader;
import dev.reeve.base.download.RemoteFile;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.value.Sha256;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.SecretValue;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Resolves an {@link InstallSpec} to the file for this machine, and verifies its checksum and signature. */
final class VerifiedDownload {
    private final InstallSpec install;
    private final Downloader downloader;
    private final DownloadCache cache;
    private final @Nullable GitHubRelease release;
    private final String tag;
    private final RemoteFile remote;
    private final String name;
    private final String sha256;

    /** Makes the requests that are needed to determine the file's SHA-256. */
    VerifiedDownload(InstallSpec install, Optional<SecretValue> token, Downloader downloader, DownloadCache cache)
            throws IOException, InterruptedException {
        this.install = install;
        this.downloader = downloader;
        this.cache = cache;
        String pattern = forThisMachine(install.files(), install.release() == null ? "url" : "asset");
        if (install.release() == null) {
            release = null;
            tag = requireNonNullElse(install.version(), "");
            remote = new RemoteFile(URI.create(expand(pattern, tag)), authHeaders(token));
            name = remote.url().getRawPath().replaceFirst(".*/", "");
        } else {
            release = GitHubRelease.lookUp(install, authHeaders(token), downloader, cache);
            tag = release.tag();
            name = expand(pattern, tag);
            remote = release.locate(name);
        }
        String checksums = install.proof().checksums();
        sha256 = checksums != null ? fromChecksums(checksums) : declaredSha256();
    }

    String name() {
        return name;
    }

    String sha256() {
        return sha256;
    }

    Path fetch() throws IOException, InterruptedException {
        Path file = cache.partOf(sha256);
        boolean resumed = Files.exists(file);
        String found = resumed && Sha256.of(file).equals(sha256) ? sha256 : download(file);
        if (resumed && !found.equals(sha256)) {
            found = download(file);
        }
        if (!found.equals(sha256)) {
            throw new IOException(name + " has the SHA-256 " + found + ", not " + sha256 + ", and was discarded");
        }
        if (install.proof().signature() != null) {
            try (InputStream signed = Files.newInputStream(file)) {
                verify(install.proof().signature(), signed, name);
            }
        }
        return file;
    }

    /** Finishes the download and returns its SHA-256. Deletes the file if that does not match. */
    private String download(Path file) throws IOException, InterruptedException {
        downloader.resume(remote, name, file, install.maxSize());
        String found = Sha256.of(file);
        if (!found.equals(sha256)) {
            Files.delete(file);
        }
        return found;
    }

    private String declaredSha256() throws IOException {
        String declared = forThisMachine(install.proof().sha256(), "sha256");
        if (declared.equals(InstallSpec.LISTED) && release != null) {
            requireTrusted(release.api());
            return release.listedSha256(name);
        }
        return declared;
    }

    private String fromChecksums(String pattern) throws IOException, InterruptedException {
        RemoteFile listing = locateSibling(pattern);
        String signature = install.proof().checksumsSignature();
        if (signature == null) {
            requireTrusted(listing);
        }
        byte[] text = downloader.getDocument(listing);
        if (signature != null) {
            verify(signature, new ByteArrayInputStream(text), "its checksum file");
        }
        return ChecksumFiles.find(new String(text, UTF_8), name);
    }

    private void requireTrusted(RemoteFile origin) throws IOException {
        if (!origin.isSecure() && install.proof().signature() == null) {
            throw new IOException("a checksum from " + origin + " proves nothing; use HTTPS, a signature or sha256");
        }
    }

    private void verify(String pattern, InputStream signed, String what) throws IOException, InterruptedException {
        SignatureVerifier.verify(
                requireNonNull(install.proof().key()), downloader.getDocument(locateSibling(pattern)), signed, what);
    }

    private RemoteFile locateSibling(String pattern) throws IOException {
        String sibling = expand(pattern, tag).replace("{asset}", name);
        return release == null ? remote.resolve(sibling) : release.locate(sibling);
    }

    private static String expand(String pattern, String tag) {
        return pattern.replace("{tag}", tag)
                .replace("{version}", tag.replaceFirst("^v(?=\\d)", ""))
                .replace("{arch}", CurrentProcess.architecture());
    }

    private static String forThisMachine(Map<String, String> values, String key) throws IOException {
        String value = values.getOrDefault(CurrentProcess.architecture(), values.get(InstallSpec.ANY));
        if (value == null) {
            throw new IOException("install." + key + " has nothing for " + CurrentProcess.architecture());
        }
        return value;
    }

    private static Map<String, String> authHeaders(Optional<SecretValue> token) throws IOException {
        Optional<String> text = token.map(value -> new String(value.reveal(), UTF_8).strip());
        if (text.isPresent() && !text.get().matches("[!-~]+")) {
            throw new IOException("its token_secret is empty, or is not one word");
        }
        return text.map(bearer -> Map.of(RemoteFile.AUTHORIZATION, "Bearer " + bearer))
                .orElse(Map.of());
    }
}
