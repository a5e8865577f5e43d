package dev.reeve.host.shim;

import java.util.HashMap;
import java.util.Map;

/** The {@code key=value} pairs of a run record or a shim's report. Readers ignore keys that they do not know. */
public record KeyValueText(Map<String, String> values) {
    public static KeyValueText parse(String text, String separator) {
        Map<String, String> values = new HashMap<>();
        for (String pair : text.split(separator, 0)) {
            int equals = pair.indexOf('=');
            if (equals > 0) {
                values.put(pair.substring(0, equals), pair.substring(equals + 1));
            }
        }
        return new KeyValueText(values);
    }

    public String text(String key) {
        return values.getOrDefault(key, "");
    }

    /** Returns 0 if the value is missing or malformed. */
    public long number(String key) {
        try {
            return Long.parseLong(values.getOrDefault(key, "0"));
        } catch (NumberFormatException damaged) {
            return 0;
        }
    }
}
