package dev.reeve.host.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.manifest.spec.SecretValue;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Redacts secrets from a service's output before Reeve quotes it in a status, an event or an error. */
public final class SecretRedactor {
    /** Shorter lines of a multi-line secret are usually punctuation, such as braces. */
    private static final int MIN_LINE_LENGTH = 4;

    private static final String MARK = "[secret]";

    private SecretRedactor() {}

    public static String apply(String text, Collection<SecretValue> secrets) {
        List<String> parts = secrets.stream()
                .map(secret -> new String(secret.reveal(), UTF_8).strip())
                .flatMap(whole -> Stream.concat(
                        Stream.of(whole),
                        whole.lines().map(String::strip).filter(line -> line.length() >= MIN_LINE_LENGTH)))
                .filter(part -> !part.isEmpty())
                .sorted(Comparator.comparingInt(String::length).reversed())
                .toList();
        String result = text;
        for (String part : parts) {
            result = redactTruncatedEnd(result.replace(part, "\0"), part);
        }
        return result.replace("\0", MARK);
    }

    /** Redacts the end of a text that was truncated in the middle of a secret. */
    private static String redactTruncatedEnd(String text, String part) {
        for (int length = Math.min(text.length(), part.length() - 1); length >= MIN_LINE_LENGTH; length--) {
            if (text.regionMatches(text.length() - length, part, 0, length)) {
                return text.substring(0, text.length() - length) + "\0";
            }
        }
        return text;
    }
}
