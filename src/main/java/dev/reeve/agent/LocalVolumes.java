package dev.reeve.agent;

import dev.reeve.api.VolumeCopyOperations;
import dev.reeve.api.VolumesApi;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.host.volume.VolumeCreators;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.spec.Mount;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The operations on volumes for the machine's own user, who may delete none of its fleet's. */
record LocalVolumes(ContainerOperations all, VolumeCreators makers) implements VolumesApi {
    @Override
    public List<Volumes.Info> volumes() throws IOException, InterruptedException {
        return all.volumes();
    }

    @Override
    public boolean createVolume(String name) throws IOException, InterruptedException {
        return all.createVolume(name);
    }

    @Override
    public void removeVolume(String name) throws IOException, InterruptedException {
        expectOwn(name);
        all.removeVolume(name);
    }

    @Override
    public void removeSnapshot(String volume, String name) throws IOException, InterruptedException {
        expectOwn(volume);
        all.removeSnapshot(volume, name);
    }

    @Override
    public VolumeCopyOperations copies() {
        return all.copies();
    }

    private void expectOwn(String name) throws InterruptedException {
        Optional<String> maker = makers.of(Mount.Named.check(name));
        if (all.loop()
                .ask((core, _) -> core.assignments().isFleetVolume(name)
                        || maker.filter(core.assignments()::isFleetProject).isPresent())) {
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    "The volume " + name
                            + " belongs to this node's fleet. Remove it there, with --server or a context.");
        }
    }
}
