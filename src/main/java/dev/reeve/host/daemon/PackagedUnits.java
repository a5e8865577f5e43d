package dev.reeve.host.daemon;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.ServerAddress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A step of making a package: writes root's usual units for the client {@code $1} into the directory {@code $2}. */
public final class PackagedUnits {
    private PackagedUnits() {}

    public static void main(String[] arguments) throws IOException {
        UnitTemplates units =
                new UnitTemplates(ReeveHome.of(Map.of(), Path.of("/"), 0), Path.of(arguments[0]), Map.of(), true);
        for (UnitSet set : List.of(units.agent(), units.server(ServerAddress.USUAL_PORT, null))) {
            for (Map.Entry<String, String> unit : set.files().entrySet()) {
                Path file = Path.of(arguments[1], unit.getKey());
                Files.createDirectories(requireNonNull(file.getParent()));
                Files.writeString(file, unit.getValue());
            }
        }
    }
}
