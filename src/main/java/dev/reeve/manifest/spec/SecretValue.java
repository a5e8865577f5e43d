package dev.reeve.manifest.spec;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.Arrays;
import java.util.Base64;
import java.util.regex.Pattern;

/** A secret's bytes. No message or JSON can show them by accident, because only {@link #reveal} gives them. */
public final class SecretValue {
    public static final int MAX_BYTES = 500 << 10;
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9._-]{0,99}");

    private final byte[] bytes;

    /** Throws {@link InvalidValueException}. */
    public SecretValue(byte[] bytes) {
        Values.rejectIf(bytes.length > MAX_BYTES, "The secret is larger than the limit of 500 kB.");
        this.bytes = bytes.clone();
    }

    /** Returns the name, or throws {@link InvalidValueException}. */
    public static String checkName(String name) {
        if (!NAME.matcher(name).matches()) {
            // The message omits the name, because NAME=value is the likely mistake.
            throw new InvalidValueException(
                    "A secret's name is up to 100 letters, digits, '_', '.' and '-', and cannot start with '.' or '-'.");
        }
        return name;
    }

    public static SecretValue ofBase64(String text) {
        try {
            return new SecretValue(Base64.getDecoder().decode(text));
        } catch (IllegalArgumentException malformed) {
            throw new InvalidValueException("A secret is not in Base64.");
        }
    }

    public String revealInBase64() {
        return Base64.getEncoder().encodeToString(bytes);
    }

    public byte[] reveal() {
        return bytes.clone();
    }

    public boolean sameAs(SecretValue other) {
        return Arrays.equals(bytes, other.bytes);
    }

    @Override
    public String toString() {
        return "[secret]";
    }
}
