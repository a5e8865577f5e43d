package dev.reeve.host.daemon;

import java.util.List;
import java.util.Map;

/**
 * The files by which systemd runs one daemon, each by its path within a directory of units.
 *
 * @param running the units that run it, with its service first
 * @param files those that follow from the home and the build
 * @param choices drop-ins with what whoever installs it has chosen, which no other command writes
 */
public record UnitSet(List<String> running, Map<String, String> files, Map<String, String> choices) {
    public String service() {
        return running.getFirst();
    }
}
