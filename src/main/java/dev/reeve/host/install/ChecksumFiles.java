package dev.reeve.host.install;

import static java.util.stream.Collectors.toSet;

import dev.reeve.base.value.Values;
import java.io.IOException;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Parses the files in which projects publish SHA-256 checksums. */
final class ChecksumFiles {
    private static final Pattern GNU = Pattern.compile("(?<sum>\\p{XDigit}{64})(?:\\s+\\*?(?<name>.+))?");
    private static final Pattern TAGGED =
            Pattern.compile("SHA2?-?256 ?(?:\\((?<name>.*)\\))? ?= ?(?<sum>\\p{XDigit}{64})", Pattern.CASE_INSENSITIVE);

    private ChecksumFiles() {}

    /** Reads the GNU, BSD and {@code openssl dgst} formats. A checksum without a file name applies to any file. */
    static String find(String listing, String file) throws IOException {
        Set<String> sums = listing.replace("\uFEFF", "")
                .lines()
                .flatMap(line -> Stream.of(GNU, TAGGED).map(form -> form.matcher(line.strip())))
                .filter(Matcher::matches)
                .filter(line -> line.group("name") == null
                        || line.group("name").equals("-")
                        || ("/" + line.group("name")).endsWith("/" + file))
                .map(line -> Values.normalize(line.group("sum")))
                .collect(toSet());
        if (sums.size() != 1) {
            throw new IOException(
                    "its checksum file has " + (sums.isEmpty() ? "no" : "more than one") + " SHA-256 for " + file);
        }
        return sums.iterator().next();
    }
}
