package dev.reeve.host.image.unpack;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Map;
import java.util.TreeMap;

/** Writes PAX archives byte by byte, including malformed ones. Each character of a string is one byte. */
public final class TarMaker {
    private final StringBuilder bytes = new StringBuilder();

    public TarMaker file(String name, String contents) {
        return entry(name, '0', 0644, contents, Map.of());
    }

    TarMaker directory(String name) {
        return entry(name, '5', 0755, "", Map.of());
    }

    TarMaker link(String name, String text) {
        return entry(name, '2', 0777, "", Map.of("linkpath", text));
    }

    TarMaker hardLink(String name, String other) {
        return entry(name, '1', 0644, "", Map.of("linkpath", other));
    }

    /** A device entry gets the numbers 1:5. */
    TarMaker entry(String name, char type, int mode, String contents, Map<String, String> records) {
        Map<String, String> all = new TreeMap<>(records);
        all.put("path", name);
        StringBuilder extended = new StringBuilder();
        all.forEach((key, value) -> {
            String record = " " + key + "=" + value + "\n";
            int length = record.length() + Integer.toString(record.length()).length();
            extended.append(record.length() + Integer.toString(length).length()).append(record);
        });
        return block('x', 0644, extended.toString()).block(type, mode, contents);
    }

    private TarMaker block(char type, int mode, String contents) {
        String before = padded("entry", 100)
                + String.format(
                        "%07o\0%07o\0%07o\0%011o\0%011o\0", mode, 0, 0, contents.length(), 1_000_000 + bytes.length());
        String after =
                padded(type + "\0".repeat(100) + "ustar\00000" + "\0".repeat(64) + "0000001\0" + "0000005\0", 356);
        bytes.append(before)
                .append(String.format("%06o\0 ", (before + after).chars().sum() + 8 * ' '))
                .append(after);
        bytes.append(padded(contents, contents.length() + (-contents.length() & 511)));
        return this;
    }

    private static String padded(String text, int length) {
        return text + "\0".repeat(length - text.length());
    }

    public byte[] bytes() {
        return (bytes + "\0".repeat(1024)).getBytes(ISO_8859_1);
    }
}
