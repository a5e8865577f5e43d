package dev.reeve.host.image;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.Platform;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An image on this machine.
 *
 * @param id the digest of its configuration
 * @param files the size of each of its blobs, by digest
 * @param layers those of them that make its root, from the bottom up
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
     * @param digest what its registry served under that name; null for one that was loaded or built
     * @param builtFor the {@code PROJECT/SERVICE} after which a build is named; null for a name that a user chose.
     *     Two services can come to the same name, as {@code a-b/c} and {@code a/b-c} do, and each has its own image
     * @param alternatives the other platforms that its registry had under that name; null if that is not known
     * @param bases the ids of the other services' images that it was built from, keyed as {@link BuildGraph#basesOf}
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
            bases = Objects.requireNonNullElse(bases, Map.of()); // stored only where there are some
        }

        Name(
                ImageReference reference,
                @Nullable String digest,
                Instant fetched,
                @Nullable String builtFor,
                @Nullable List<Platform> alternatives) {
            this(reference, digest, fetched, builtFor, alternatives, Map.of());
        }

        /** Whether a pull of this name for {@code wanted} would come to its image, which is made for {@code own}. */
        boolean suits(Platform wanted, Platform own) {
            if (alternatives == null) {
                return wanted.accepts(own) && (digest == null || wanted.hasArchitectureOf(own));
            }
            return wanted.accepts(own)
                    && alternatives.stream().allMatch(other -> wanted.rank(other) >= wanted.rank(own));
        }

        /** A name that was given to a local image by hand stands for any service's build. */
        boolean serves(@Nullable String service) {
            return service == null || service.equals(builtFor) || isUnclaimed();
        }

        /** Whether an image that gets this name takes {@code other} from the image that has it. */
        boolean replaces(Name other) {
            return reference.equals(other.reference)
                    && (Objects.equals(builtFor, other.builtFor) || isUnclaimed() || other.isUnclaimed());
        }

        boolean isUnclaimed() {
            return digest == null && builtFor == null;
        }

        boolean answersTo(ImageReference asked) {
            return reference.equals(asked)
                    || (digest != null && reference.at(digest).equals(asked));
        }

        /** What is left of it once its tag means another image. */
        Stream<Name> untagged() {
            return digest == null
                    ? Stream.empty()
                    : Stream.of(new Name(reference.at(digest), digest, fetched, null, alternatives));
        }
    }

    Optional<Name> name(ImageReference asked) {
        return names.stream().filter(name -> name.answersTo(asked)).max(Comparator.comparing(Name::fetched));
    }

    StoredImage with(List<Name> newNames, Instant newUsed) {
        return new StoredImage(id, newNames, platform, files, layers, root, rootBytes, newUsed);
    }

    StoredImage on(Platform newPlatform) {
        return new StoredImage(id, names, newPlatform, files, layers, root, rootBytes, used);
    }

    /**
     * Whether one of this image's names takes the place of {@code name}, which {@code other} has. Each platform keeps its
     * own image under a name, unless a stale one could be chosen in place of this.
     */
    boolean takes(Name name, StoredImage other) {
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

    long bytes() {
        return rootBytes + files.values().stream().mapToLong(size -> size).sum();
    }

    /** Whether it has a name that no registry knows, so that it cannot be fetched again. */
    boolean isLocalOnly() {
        return names.stream().anyMatch(name -> name.digest() == null);
    }

    String label() {
        return labels().findFirst().orElseThrow();
    }

    /** Its names, or without any its id. */
    Stream<String> labels() {
        return names.isEmpty()
                ? Stream.of(Blob.brief(id))
                : names.stream().map(name -> name.reference().toString()).distinct();
    }
}
