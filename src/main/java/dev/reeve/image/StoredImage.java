package dev.reeve.image;

import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.Platform;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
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

    /** {@code digest} is what its registry served under that name; null for one that was loaded or built. */
    public record Name(ImageReference reference, @Nullable String digest, Instant fetched) {
        boolean answersTo(ImageReference asked) {
            return reference.equals(asked)
                    || (digest != null && reference.at(digest).equals(asked));
        }

        /** What is left of it once its tag means another image. */
        Stream<Name> untagged() {
            return digest == null ? Stream.empty() : Stream.of(new Name(reference.at(digest), digest, fetched));
        }
    }

    Optional<Name> name(ImageReference asked) {
        return names.stream().filter(name -> name.answersTo(asked)).max(Comparator.comparing(Name::fetched));
    }

    StoredImage with(List<Name> newNames, Instant newUsed) {
        return new StoredImage(id, newNames, platform, files, layers, root, rootBytes, newUsed);
    }

    long bytes() {
        return rootBytes + files.values().stream().mapToLong(size -> size).sum();
    }

    String label() {
        return names.isEmpty() ? Blob.brief(id) : names.getFirst().reference().toString();
    }
}
