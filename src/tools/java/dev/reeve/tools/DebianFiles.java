package dev.reeve.tools;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Values;
import dev.reeve.cli.AppArmorProfile;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.daemon.UnitSet;
import dev.reeve.host.daemon.UnitTemplates;
import dev.reeve.manifest.ServerAddress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * Writes the .deb's systemd units and AppArmor profiles. Arguments: the root of the package's tree, and the directory
 * that the build will be installed in.
 */
public final class DebianFiles {
    private DebianFiles() {}

    public static void main(String[] arguments) throws IOException {
        Path build = Path.of(arguments[1]);
        writeUnits(build.resolveSibling("current/reeve-client"), Path.of(arguments[0], "lib/systemd/system"));
        writeProfiles(new BuildDirectory(build), Path.of(arguments[0], "usr/share/reeve/apparmor"));
    }

    private static void writeProfiles(BuildDirectory build, Path directory) throws IOException {
        Files.createDirectories(directory);
        for (AppArmorProfile profile : AppArmorProfile.values()) {
            Files.writeString(directory.resolve("reeve-" + Values.name(profile)), profile.source(build));
        }
    }

    private static void writeUnits(Path client, Path directory) throws IOException {
        UnitTemplates units = new UnitTemplates(ReeveHome.of(Map.of(), Path.of("/"), 0), client, Map.of(), true);
        for (UnitSet set : List.of(units.agent(), units.server(ServerAddress.DEFAULT_PORT, null))) {
            for (Map.Entry<String, String> unit : set.files().entrySet()) {
                Path file = directory.resolve(unit.getKey());
                Files.createDirectories(requireNonNull(file.getParent()));
                Files.writeString(file, unit.getValue());
            }
        }
    }
}
