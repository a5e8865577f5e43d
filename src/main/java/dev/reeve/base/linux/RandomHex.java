package dev.reeve.base.linux;

import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.concurrent.ThreadLocalRandom;
import java.util.random.RandomGenerator;

/** Generates random bytes as hexadecimal text. */
public final class RandomHex {
    private RandomHex() {}

    /** Returns a value that nobody can guess, for keys and tokens. */
    public static String secret(int byteCount) {
        return generate(new SecureRandom(), byteCount);
    }

    /** Returns a value that only has to be unique. It avoids the cost of loading a security provider. */
    public static String id(int byteCount) {
        return generate(ThreadLocalRandom.current(), byteCount);
    }

    private static String generate(RandomGenerator source, int byteCount) {
        byte[] bytes = new byte[byteCount];
        source.nextBytes(bytes);
        return HexFormat.of().formatHex(bytes);
    }
}
