package dev.reeve.host.image;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ImageReference;
import java.io.IOException;
import tools.jackson.databind.JsonNode;

/** A file of an image, by its digest. */
record Blob(String digest, long size) {
    static Blob of(JsonNode descriptor) throws IOException {
        return new Blob(
                checked(descriptor.path("digest").asString("")),
                descriptor.path("size").asLong(-1));
    }

    /** A digest becomes a file's name and part of a URL. */
    static String checked(String digest) throws IOException {
        if (!ImageReference.DIGEST.matcher(digest).matches()) {
            throw new IOException("it has the digest " + Values.quote(digest) + ", which is not a SHA-256");
        }
        return digest;
    }

    static String hex(String digest) {
        return digest.substring(digest.indexOf(':') + 1);
    }

    /** As people tell them apart. */
    static String brief(String digest) {
        return hex(digest).substring(0, 12);
    }

    void verify(String foundHex, long foundSize) throws IOException {
        if (!hex(digest).equals(foundHex) || size != foundSize) {
            throw new IOException("what came as " + brief(digest) + " has another "
                    + (hex(digest).equals(foundHex) ? "size" : "digest") + ", and was thrown away");
        }
    }
}
