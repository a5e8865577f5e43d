package dev.reeve.host.image;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.spec.PullPolicy;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An image in the local store. Its ID is the digest of its configuration. {@code files} has the size of each blob by
 * digest, and {@code layers} has the layers' digests from the bottom up.
 */
public record StoredImage(
        String id,
        List<Name> names,
        Platform platform,
        Map<String, Long> files,
        List<String> layers,
        String root,
        long rootBytes,
        Instant used) {

    /**
     * One of an image's names.
     *
     * @param digest the digest that the registry served under this name, or null if the image was loaded or built
     * @param builtFor the {@code PROJECT/SERVICE} that a build is named after, or null if the user chose the name.
     *     Services such as {@code a-b/c} and {@code a/b-c} get the same name, but each has a separate image
     * @param alternatives the other platforms that the registry had under this name, or null if unknown
     * @param bases the IDs of the services' images that it was built from, keyed as in {@link BuildGraph#basesOf}
     */
    public record Name(
            ImageReference reference,
            @Nullable String digest,
            Instant fetched,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String builtFor,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            List<Platform> alternatives,

            @JsonInclude(JsonInclude.Include.NON_EMPTY) Map<String, String> bases) {
        public Name {
            bases = Objects.requireNonNullElse(bases, Map.of()); // omitted from the JSON when empty
        }

        static Name pulledNow(ImageReference reference, String digest, @Nullable List<Platform> alternatives) {
            return new Name(reference, digest, Instant.now(), null, alternatives, Map.of());
        }

        /** Whether pulling this name for {@code wanted} would select its image, whose platform is {@code own}. */
        boolean isBestFor(Platform wanted, Platform own) {
            if (alternatives == null) {
                return wanted.accepts(own) && (digest == null || wanted.hasArchitectureOf(own));
            }
            return wanted.accepts(own)
                    && alternatives.stream().allMatch(other -> wanted.rank(other) >= wanted.rank(own));
        }

        /** Any service may use a name that the user gave a local image. */
        boolean isUsableBy(@Nullable String service) {
            return service == null || service.equals(builtFor) || isUnclaimed();
        }

        /** Returns true if giving this name to an image removes {@code other} from its current image. */
        boolean replaces(Name other) {
            return reference.equals(other.reference)
                    && (Objects.equals(builtFor, other.builtFor) || isUnclaimed() || other.isUnclaimed());
        }

        boolean isUnclaimed() {
            return digest == null && builtFor == null;
        }

        boolean matches(ImageReference asked) {
            return reference.equals(asked)
                    || (digest != null && reference.withDigest(digest).equals(asked));
        }

        /** Returns the digest-only name that remains after the tag has moved to another image. */
        Stream<Name> untagged() {
            return digest == null
                    ? Stream.empty()
                    : Stream.of(new Name(reference.withDigest(digest), digest, fetched, null, alternatives, Map.of()));
        }
    }

    Optional<Name> name(ImageReference asked) {
        return names.stream().filter(name -> name.matches(asked)).max(Comparator.comparing(Name::fetched));
    }

    StoredImage withNames(List<Name> newNames) {
        return new StoredImage(id, newNames, platform, files, layers, root, rootBytes, used);
    }

    StoredImage usedNow() {
        return new StoredImage(id, names, platform, files, layers, root, rootBytes, Instant.now());
    }

    StoredImage withPlatform(Platform newPlatform) {
        return new StoredImage(id, names, newPlatform, files, layers, root, rootBytes, used);
    }

    /**
     * Returns true if one of this image's names replaces {@code name} on {@code other}. Each platform keeps a separate
     * image under a name, unless a stale image could then be chosen instead of this one.
     */
    boolean takesName(Name name, StoredImage other) {
        return names.stream().filter(own -> own.replaces(name)).anyMatch(own -> {
            if (platform.normalized().equals(other.platform.normalized())) {
                return true;
            }
            if (own.alternatives() == null || name.digest() == null) {
                return platform.variant().isEmpty() && platform.hasArchitectureOf(other.platform);
            }
            return !name.digest().equals(own.digest())
                    && !own.alternatives().contains(other.platform)
                    && (platform.accepts(other.platform) || other.platform.accepts(platform));
        });
    }

    /** Returns true if the policy requires checking the registry for a newer image with this name. */
    boolean isStale(ImageReference reference, PullPolicy policy) {
        Instant fetched = name(reference).orElseThrow().fetched();
        return reference.digest() == null
                && switch (policy.mode()) {
                    case ALWAYS -> true;
                    case EVERY -> fetched.plus(policy.period()).isBefore(Instant.now());
                    case MISSING, NEVER, BUILD -> false;
                };
    }

    /** Reserves an unclaimed name for one service, so that another service with the same image name cannot use it. */
    StoredImage claimedBy(String service, ImageReference reference) {
        return withNames(names.stream()
                .map(name -> name.reference().equals(reference) && name.isUnclaimed()
                        ? new Name(reference, null, name.fetched(), service, null, name.bases())
                        : name)
                .toList());
    }

    long bytes() {
        return rootBytes + files.values().stream().mapToLong(size -> size).sum();
    }

    /** Returns true if it has a name that came from no registry, so that it cannot be pulled again. */
    boolean isLocalOnly() {
        return names.stream().anyMatch(name -> name.digest() == null);
    }

    /** Returns its names, or its short ID if it has none. */
    Stream<String> labels() {
        return names.isEmpty() ? Stream.of(Blob.shortId(id)) : references().stream();
    }

    List<String> references() {
        return names.stream()
                .map(name -> name.reference().toString())
                .distinct()
                .toList();
    }
}
