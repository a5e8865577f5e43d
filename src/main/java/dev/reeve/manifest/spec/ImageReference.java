package dev.reeve.manifest.spec;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.Arrays;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An image's name, with Docker's defaults filled in. {@code tag} is null if a digest identifies the image. */
public record ImageReference(
        String registry,
        String repository,
        @Nullable String tag,
        @Nullable String digest) {
    public static final String HUB = "docker.io";
    public static final Pattern DIGEST = Pattern.compile("sha256:[0-9a-f]{64}");

    private static final int MAX_LENGTH = 500;
    private static final Pattern REGISTRY =
            Pattern.compile("(?:[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?|\\[[0-9a-f:]+])(?::\\d{1,5})?");
    private static final Pattern SEGMENT = Pattern.compile("[a-z0-9]++(?:(?:\\.|__?|-++)[a-z0-9]++)*+");
    private static final Pattern TAG = Pattern.compile("\\w[\\w.-]{0,127}");

    /** Reads {@code [REGISTRY/]REPOSITORY[:TAG][@DIGEST]}. */
    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static ImageReference parse(String text) {
        String[] named = text.strip().split("@", 2);
        String digest = named.length == 2 ? named[1] : null;
        int colon = named[0].lastIndexOf(':');
        boolean tagged = colon > named[0].lastIndexOf('/');
        String tag = tagged ? named[0].substring(colon + 1) : "latest";
        String name = tagged ? named[0].substring(0, colon) : named[0];
        String[] parts = name.split("/", 2);
        boolean hasRegistry = parts.length == 2 && parts[0].matches("localhost|.*[.:A-Z].*");
        String repository = hasRegistry ? parts[1] : name;
        boolean valid = text.length() <= MAX_LENGTH
                && TAG.matcher(tag).matches()
                && Arrays.stream(repository.split("/", -1)).allMatch(SEGMENT.asMatchPredicate());
        Values.require(
                valid, text, "is not an image's name. Write it like nginx:1.27 or ghcr.io/owner/app, in lower case.");
        if (digest != null && !DIGEST.matcher(digest).matches()) {
            throw new InvalidValueException(Values.quote(digest) + " is not 'sha256:' and 64 hexadecimal digits.");
        }
        String registry = hasRegistry ? registry(parts[0]) : HUB;
        String path = registry.equals(HUB) && !repository.contains("/") ? "library/" + repository : repository;
        return new ImageReference(registry, path, digest == null ? tag : null, digest);
    }

    /** Reads {@code HOST[:PORT]}. All of Docker Hub's names resolve to the same one. */
    public static String registry(String text) {
        String host = Values.normalize(text);
        Values.require(REGISTRY.matcher(host).matches(), text, "is not a registry's HOST or HOST:PORT.");
        return host.matches("(index|registry-1)\\.docker\\.io") ? HUB : host;
    }

    public ImageReference withDigest(String pinned) {
        return new ImageReference(registry, repository, null, pinned);
    }

    /** The digest or tag to request from the registry. */
    public String version() {
        return requireNonNull(digest != null ? digest : tag);
    }

    /** The shortest spelling. */
    @JsonValue
    @Override
    public String toString() {
        String bare = repository.replaceFirst("^library/(?=[^/]+$)", "");
        boolean needsRegistry = !registry.equals(HUB) || bare.matches("(localhost|[^/]*\\.[^/]*)/.*");
        // Only capital letters distinguish a one-word registry from an owner on Docker Hub.
        String host = registry.matches("localhost|.*[.:].*") ? registry : registry.toUpperCase(Locale.ROOT);
        return (needsRegistry ? host + "/" + repository : bare) + (digest != null ? "@" : ":") + version();
    }
}
