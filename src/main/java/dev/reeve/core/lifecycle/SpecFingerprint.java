package dev.reeve.core.lifecycle;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.manifest.spec.ServiceSpec;
import java.util.HexFormat;
import java.util.TreeMap;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/**
 * A short checksum of the parts of a spec that cannot change without a restart. It is stored in each run's record, so
 * that the run can be matched to a spec even if the store is lost.
 */
public final class SpecFingerprint {
    private SpecFingerprint() {}

    /** Uses two CRCs, because a message digest would load the security providers before the first launch. */
    public static String of(ServiceSpec spec) {
        StringBuilder text = new StringBuilder(spec.process().workingDir());
        new TreeMap<>(spec.declared()).forEach((key, value) -> text.append("\0" + key + "\0" + value));
        byte[] bytes = text.toString().getBytes(UTF_8);
        CRC32 high = new CRC32();
        CRC32C low = new CRC32C();
        high.update(bytes);
        low.update(bytes);
        return HexFormat.of().toHexDigits(high.getValue() << Integer.SIZE | low.getValue());
    }
}
