package dev.reeve.agent;

import dev.reeve.api.VolumesApi;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.volume.Copies;
import dev.reeve.volume.VolumeMakers;
import dev.reeve.volume.Volumes;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The operations on volumes for the machine's own user, who may delete none of its fleet's. */
record LocalVolumes(Containers all, VolumeMakers makers) implements VolumesApi {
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
    public Copies copies() {
        return all.copies();
    }

    private void expectOwn(String name) throws InterruptedException {
        Optional<String> maker = makers.of(Mount.Named.check(name));
        if (all.loop()
                .ask((core, _) -> core.assignments().isFleetVolume(name)
                        || maker.filter(core.assignments()::isFleetProject).isPresent())) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT,
                    "The volume " + name
                            + " belongs to this node's fleet. Remove it there, with --server or a context.");
        }
    }
}
