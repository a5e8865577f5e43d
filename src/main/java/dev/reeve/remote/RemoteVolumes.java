package dev.reeve.remote;

import dev.reeve.api.VolumesApi;
import dev.reeve.runtime.Attached;
import dev.reeve.volume.Copies;
import dev.reeve.volume.Volumes;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Party;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

record RemoteVolumes(FleetClient client, @Nullable String node) implements VolumesApi, Copies {
    @Override
    public List<Volumes.Info> volumes() throws InterruptedException {
        return List.of(client.call(new Ask.ListVolumes(), Volumes.Info[].class));
    }

    @Override
    public boolean createVolume(String name) throws InterruptedException {
        return client.call(new Ask.CreateVolume(name, node), Boolean.class);
    }

    @Override
    public void removeVolume(String name) throws InterruptedException {
        client.call(new Ask.RemoveVolume(name), Boolean.class);
    }

    @Override
    public Copies copies() {
        return this;
    }

    @Override
    public Done snapshot(String volume, @Nullable String name, boolean live) throws InterruptedException {
        return client.call(new Ask.Snapshot(volume, name, live), Done.class);
    }

    @Override
    public void removeSnapshot(String volume, String name) throws InterruptedException {
        client.call(new Ask.RemoveSnapshot(volume, name), Boolean.class);
    }

    @Override
    public Done backUp(String volume, @Nullable String snapshot, boolean live, OutputStream tar)
            throws InterruptedException {
        return client.call(
                new Ask.Backup(volume, snapshot, live), streams(InputStream.nullInputStream(), tar), Done.class);
    }

    @Override
    public Done restore(String volume, String snapshot) throws InterruptedException {
        return client.call(new Ask.Restore(volume, snapshot, node), Done.class);
    }

    @Override
    public Done restore(String volume, InputStream archive) throws InterruptedException {
        return client.call(
                new Ask.Restore(volume, null, node), streams(archive, OutputStream.nullOutputStream()), Done.class);
    }

    private static Party streams(InputStream in, OutputStream out) {
        return Party.of(new Attached(in, out, OutputStream.nullOutputStream(), _ -> {}));
    }
}
