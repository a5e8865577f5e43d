package dev.reeve.agent.handler;

import dev.reeve.api.SessionClient;
import dev.reeve.api.VolumeInfo;
import dev.reeve.api.request.Reply;
import dev.reeve.api.request.VolumeRequest;
import dev.reeve.host.volume.VolumeCopies;
import dev.reeve.host.volume.Volumes;
import java.io.IOException;
import java.util.List;

/** Answers requests about this machine's volumes. */
public record VolumeOperations(Volumes store, ResourceUsers users) {
    Reply answer(VolumeRequest<?> request, SessionClient streams) throws IOException, InterruptedException {
        VolumeCopies copies = new VolumeCopies(store, users::ofVolumes);
        return switch (request) {
            case VolumeRequest.ListVolumes list -> list.reply(list());
            case VolumeRequest.CreateVolume create -> create.reply(store.create(create.volume(), "", false));
            case VolumeRequest.RemoveVolume remove -> {
                remove(remove.volume());
                yield remove.reply(true);
            }
            case VolumeRequest.Snapshot snapshot ->
                snapshot.reply(copies.snapshot(snapshot.volume(), snapshot.name(), snapshot.live()));
            case VolumeRequest.RemoveSnapshot remove -> {
                copies.removeSnapshot(remove.volume(), remove.name());
                yield remove.reply(true);
            }
            case VolumeRequest.Backup backup ->
                backup.reply(copies.backUp(backup.volume(), backup.snapshot(), backup.live(), streams.out()));
            case VolumeRequest.Restore restore ->
                restore.reply(
                        restore.snapshot() == null
                                ? copies.restore(restore.volume(), streams.in())
                                : copies.restore(restore.volume(), restore.snapshot()));
        };
    }

    List<VolumeInfo> list() throws IOException, InterruptedException {
        return store.list(users::ofVolumes);
    }

    void remove(String name) throws IOException, InterruptedException {
        store.remove(name, users::ofVolumes);
    }
}
