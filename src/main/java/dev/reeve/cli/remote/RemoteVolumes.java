package dev.reeve.cli.remote;

import dev.reeve.api.SessionClient;
import dev.reeve.api.VolumeCopyOperations;
import dev.reeve.api.VolumesApi;
import dev.reeve.api.wire.CallPeer;
import dev.reeve.api.wire.Request;
import dev.reeve.host.volume.Volumes;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

record RemoteVolumes(FleetClient client, @Nullable String node) implements VolumesApi, VolumeCopyOperations {
    @Override
    public List<Volumes.Info> volumes() throws InterruptedException {
        return List.of(client.call(new Request.ListVolumes(), Volumes.Info[].class));
    }

    @Override
    public boolean createVolume(String name) throws InterruptedException {
        return client.call(new Request.CreateVolume(name, node), Boolean.class);
    }

    @Override
    public void removeVolume(String name) throws InterruptedException {
        client.call(new Request.RemoveVolume(name), Boolean.class);
    }

    @Override
    public VolumeCopyOperations copies() {
        return this;
    }

    @Override
    public Done snapshot(String volume, @Nullable String name, boolean live) throws InterruptedException {
        return client.call(new Request.Snapshot(volume, name, live), Done.class);
    }

    @Override
    public void removeSnapshot(String volume, String name) throws InterruptedException {
        client.call(new Request.RemoveSnapshot(volume, name), Boolean.class);
    }

    @Override
    public Done backUp(String volume, @Nullable String snapshot, boolean live, OutputStream tar)
            throws InterruptedException {
        return client.call(
                new Request.Backup(volume, snapshot, live), streams(InputStream.nullInputStream(), tar), Done.class);
    }

    @Override
    public Done restore(String volume, String snapshot) throws InterruptedException {
        return client.call(new Request.Restore(volume, snapshot, node), Done.class);
    }

    @Override
    public Done restore(String volume, InputStream archive) throws InterruptedException {
        return client.call(
                new Request.Restore(volume, null, node), streams(archive, OutputStream.nullOutputStream()), Done.class);
    }

    private static CallPeer streams(InputStream in, OutputStream out) {
        return CallPeer.of(new SessionClient(in, out, OutputStream.nullOutputStream(), _ -> {}));
    }
}
