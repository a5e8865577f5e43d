package dev.reeve.agent;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.DataItem;
import dev.reeve.daemon.Home;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Ownership;
import dev.reeve.linux.Folders;
import dev.reeve.logs.LogFolders;
import dev.reeve.manifest.spec.Values;
import dev.reeve.runtime.process.DataFolders;
import dev.reeve.volume.VolumeMakers;
import dev.reeve.volume.Volumes;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** What this machine keeps for a project, also after {@code down}: volumes, data folders and logs. Call it off the loop. */
record ProjectData(Home home, Containers containers, String project) {
    Ownership.Data survey() throws IOException {
        Map<String, Boolean> volumes = new VolumeMakers(containers.volumeStore(), home).madeBy(project);
        Set<String> named = new TreeSet<>(volumes.keySet());
        named.removeIf(volumes::get);
        Set<String> services = Stream.concat(logs().instances(project).stream(), folders().instances().stream())
                .map(InstanceId::name)
                .collect(toSet());
        return new Ownership.Data(
                services, named, !volumes.isEmpty() || folders().holdAnything(), hasOutput());
    }

    private boolean hasOutput() throws IOException {
        for (InstanceId id : logs().instances(project)) {
            if (Folders.list(logs().of(id)).stream()
                    .anyMatch(file ->
                            file.toString().endsWith(".log") && file.toFile().length() > 0)) {
                return true;
            }
        }
        return false;
    }

    /** Tells {@code listener} of each item as it goes, and of each volume that stays for another project's sake. */
    void delete(Consumer<DataItem> listener) throws IOException, InterruptedException {
        for (InstanceId id : logs().instances(project)) {
            Folders.removeFlat(logs().of(id));
            listener.accept(item(DataItem.Kind.LOGS, id));
        }
        logs().delete(project);
        folders().delete(id -> listener.accept(item(DataItem.Kind.DATA_FOLDER, id)));
        for (Volumes.Info volume : containers.volumes()) {
            if (project.equals(volume.project())) {
                deleteUnlessShared(volume).forEach(listener);
            }
        }
    }

    private List<DataItem> deleteUnlessShared(Volumes.Info volume) throws IOException, InterruptedException {
        List<String> others = volume.usedBy().isEmpty()
                ? containers.loop().ask((core, _) -> core.owners().declaring(volume.name())).stream()
                        .filter(other -> !other.equals(project))
                        .toList()
                : volume.usedBy();
        if (!others.isEmpty()) {
            return List.of(
                    new DataItem(DataItem.Kind.VOLUME, volume.name(), null, "also used by " + Values.some(others)));
        }
        containers.removeVolume(volume.name());
        return DataItem.of(volume);
    }

    private static DataItem item(DataItem.Kind kind, InstanceId id) {
        return new DataItem(kind, id.name() + "." + id.replica());
    }

    private LogFolders logs() {
        return new LogFolders(home.log());
    }

    private DataFolders folders() {
        return new DataFolders(home, project);
    }
}
