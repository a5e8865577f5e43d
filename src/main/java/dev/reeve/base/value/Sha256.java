package dev.reeve.base.value;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/** Computes SHA-256 digests as hexadecimal text. */
public final class Sha256 {
    private Sha256() {}

    public static String of(String text) {
        return of(text.getBytes(UTF_8));
    }

    public static String of(byte[] bytes) {
        return HexFormat.of().formatHex(newDigest().digest(bytes));
    }

    public static String of(Path file) throws IOException {
        try (DigestInputStream input = new DigestInputStream(Files.newInputStream(file), newDigest())) {
            return finish(input);
        }
    }

    /** Reads the rest of the stream, and returns its digest. */
    public static String finish(DigestInputStream input) throws IOException {
        input.transferTo(OutputStream.nullOutputStream());
        return HexFormat.of().formatHex(input.getMessageDigest().digest());
    }

    public static MessageDigest newDigest() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}
