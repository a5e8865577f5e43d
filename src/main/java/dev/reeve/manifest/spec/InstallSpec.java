package dev.reeve.manifest.spec;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where a service's program comes from. Names and URLs may contain {@code {version}}, {@code {tag}} and {@code {arch}}, and
 * those in {@code proof} also {@code {asset}}.
 *
 * @param release null for a plain URL
 * @param files the URL or the asset's name, by architecture
 * @param token the manifest's name of the secret with the download token
 * @param program its name, or its path in the archive
 * @param maxSize the limit for the download, and for its unpacked files
 * @param pin null until the agent has looked it up
 */
public record InstallSpec(
        @Nullable Release release,
        @Nullable String version,
        Map<String, String> files,
        Verification proof,
        @Nullable String token,
        String program,
        ByteSize maxSize,
        @Nullable Pin pin) {
    /** The key, in a map by architecture, of the value for all. */
    public static final String ANY = "";

    public static final String LATEST = "latest";
    /** In place of a SHA-256: the one that GitHub lists for the asset. */
    public static final String LISTED = "release";

    public record Release(String repository, URI api) {}

    /** What the download is checked against. {@code sha256} is by architecture, or empty with {@code checksums}. */
    public record Verification(
            Map<String, String> sha256,
            @Nullable String checksums,
            @Nullable String signature,
            @Nullable String checksumsSignature,
            @Nullable Key key) {}

    /** A file of OpenPGP public keys. */
    public record Key(String path, String base64) {}

    /** What it resolved to. {@code folder} is a name below the base directory, and differs whenever the contents may. */
    public record Pin(String file, String sha256, String folder) {}

    public static URI parseUrl(String text) {
        try {
            URI url = new URI(text);
            Values.rejectIf(url.getUserInfo() != null, "A login in a URL would show in messages. Use token_secret.");
            if (url.getHost() != null
                    && url.getPort() <= 65_535
                    && Values.normalize("" + url.getScheme()).matches("https?")) {
                return url;
            }
        } catch (URISyntaxException malformed) {
            throw new InvalidValueException("This is not a URL: " + Values.normalize(malformed.getReason()) + ".");
        }
        throw new InvalidValueException("This is not a URL that begins with https:// or http://.");
    }

    public InstallSpec withPin(Pin pinned) {
        return new InstallSpec(release, version, files, proof, token, program, maxSize, pinned);
    }
}
