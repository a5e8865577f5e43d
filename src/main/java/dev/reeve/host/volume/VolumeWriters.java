package dev.reeve.host.volume;

import dev.reeve.base.cgroup.Cgroup;
import dev.reeve.base.cgroup.CgroupFreezer;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Values;
import dev.reeve.host.volume.VolumeAccess.Holder;
import dev.reeve.host.volume.VolumeUsers.User;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * The runs that can write to some volumes, grouped by how they are frozen.
 *
 * @param unfreezable services that use a directory volume and have no cgroup that can be frozen
 * @param ending services whose cgroup is gone because their run is ending
 */
record VolumeWriters(
        List<CgroupFreeze.Target> containers, List<Holder> guests, Set<String> unfreezable, Set<String> ending) {
    /** {@code users} are the runs that use any of the volumes. Without {@code withContainers}, finds only guests. */
    static VolumeWriters find(VolumeAccess access, Set<String> volumes, List<User> users, boolean withContainers)
            throws IOException {
        VolumeWriters writers =
                new VolumeWriters(new ArrayList<>(), new ArrayList<>(), new TreeSet<>(), new TreeSet<>());
        Set<String> directories = new TreeSet<>();
        for (String volume : volumes) {
            if (VolumeBackend.isDisk(access.volumes().data(volume))) {
                access.holders(volume).stream().filter(Holder::writes).forEach(writers.guests::add);
            } else if (withContainers) {
                directories.add(volume);
            }
        }
        users.stream()
                .filter(user -> user.volumes().stream().anyMatch(directories::contains))
                .forEach(writers::addContainer);
        return writers;
    }

    private void addContainer(User user) {
        Optional<Cgroup> cgroup = user.launch().cgroups().members();
        Optional<CgroupFreezer> freezer = cgroup.flatMap(CgroupFreezer::of);
        if (freezer.isPresent()) {
            containers.add(new CgroupFreeze.Target(user.service(), freezer.get()));
        } else if (cgroup.isPresent()
                && Files.notExists(cgroup.get().directory().resolve("cgroup.procs"))) {
            ending.add(user.service());
        } else {
            unfreezable.add(user.service());
        }
    }

    void refuseUnfreezable() {
        if (!unfreezable.isEmpty()) {
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    "Nothing was copied, because " + Values.listAbbreviated(List.copyOf(unfreezable))
                            + " runs with the volume and has no cgroup that can be frozen. Stop that first, or add"
                            + " --live for a copy that may be inconsistent.");
        }
    }

    boolean isEmpty() {
        return containers.isEmpty() && guests.isEmpty();
    }
}
