package dev.reeve.core.lifecycle;

import dev.reeve.base.value.Sha256;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Names the volumes that an instance mounts. A name is the same in every run, so each run finds the same data. */
public final class VolumeNames {
    private VolumeNames() {}

    public static String of(InstanceId id, Mount.Volume mount) {
        return mount.source() != null
                ? mount.source().name()
                : anonymousPrefix(id) + Sha256.of(mount.target()).substring(0, 12);
    }

    /** Returns the prefix that the names of an instance's anonymous volumes share. */
    public static String anonymousPrefix(InstanceId id) {
        return id.project() + "_" + id.name() + "." + id.replica() + "_";
    }

    public static List<String> matching(InstanceId id, ContainerSpec container, Predicate<Mount.Volume> filter) {
        return container.allMounts().stream()
                .flatMap(mount -> mount instanceof Mount.Volume volume && filter.test(volume)
                        ? Stream.of(of(id, volume))
                        : Stream.empty())
                .toList();
    }
}
