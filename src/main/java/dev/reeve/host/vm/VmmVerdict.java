package dev.reeve.host.vm;

import dev.reeve.base.json.StoredJson;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The stored result of the trial boots.
 *
 * @param fingerprint the host's fingerprint followed by the guest kernel's
 * @param passedOver why each better VMM was rejected
 */
record VmmVerdict(int version, String fingerprint, Vmm.Kind kind, List<String> passedOver) {
    static final int VERSION = 1;

    /** An unreadable file counts as missing, because new trial boots can replace it. */
    static Optional<VmmVerdict> read(Path file) {
        try {
            return StoredJson.read(file, VERSION, VmmVerdict.class);
        } catch (IOException unreadable) {
            return Optional.empty();
        }
    }
}
