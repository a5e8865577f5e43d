package dev.reeve.host.volume;

import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Tells which project made a volume. One whose note cannot be read counts as no project's, so that it holds up none. */
public record VolumeCreators(Volumes volumes, ReeveHome home) {
    /** Empty if there is no such volume, or it was made by hand. */
    public Optional<String> of(String name) {
        return note(name).map(Volumes.Note::project).filter(project -> !project.isEmpty());
    }

    /** By name, whether each is anonymous. */
    public Map<String, Boolean> madeBy(String project) throws IOException {
        Map<String, Boolean> made = new TreeMap<>();
        for (Path directory : Directories.list(home.state().resolve("volumes"))) {
            String name = directory.getFileName().toString();
            note(name)
                    .filter(note -> note.project().equals(project))
                    .ifPresent(note -> made.put(name, note.anonymous()));
        }
        return made;
    }

    private Optional<Volumes.Note> note(String name) {
        try {
            return Optional.of(volumes.note(name));
        } catch (IOException absentOrDamaged) {
            return Optional.empty();
        }
    }
}
