package dev.reeve.host.daemon;

import java.util.List;
import java.util.Map;

/**
 * The systemd files of one daemon, keyed by their paths within a unit directory.
 *
 * @param running the units that run the daemon, with its service first
 * @param files the files that are derived from the home and the build
 * @param choices drop-ins with the options given at installation, which no other command writes
 */
public record UnitSet(List<String> running, Map<String, String> files, Map<String, String> choices) {
    public String service() {
        return running.getFirst();
    }
}
