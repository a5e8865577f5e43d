package dev.reeve.host.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.manifest.spec.SecretValue;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Strikes secrets out of what a service said, before Reeve repeats that in a status, an event or an error. */
public final class SecretRedactor {
    /** Shorter parts of a secret with several lines are braces and the like. */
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
            result = withoutCutEnd(result.replace(part, "\0"), part);
        }
        return result.replace("\0", MARK);
    }

    /** The text may have been cut in the middle of one. */
    private static String withoutCutEnd(String text, String part) {
        for (int length = Math.min(text.length(), part.length() - 1); length >= MIN_LINE_LENGTH; length--) {
            if (text.regionMatches(text.length() - length, part, 0, length)) {
                return text.substring(0, text.length() - length) + "\0";
            }
        }
        return text;
    }
}
