package dev.reeve.host.network;

import static dev.reeve.host.network.NetworkLayout.VERSION;

import dev.reeve.base.json.MirroredJson;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Locates and loads the stored {@link NetworkLayout}. */
public final class LayoutStore {
    private LayoutStore() {}

    public static MirroredJson<NetworkLayout> file(ReeveHome home) {
        return new MirroredJson<>(home.state().resolve("networks.json"), VERSION, NetworkLayout.class);
    }

    /** Returns the stored layout, or an empty one. If it was stored in another boot, none of its members is running. */
    static NetworkLayout load(MirroredJson<NetworkLayout> file, String bootId) throws IOException {
        Optional<NetworkLayout> original = file.peek();
        Optional<NetworkLayout> copy = file.readCopy();
        // The copy is written last, so it is newer only if someone replaced the file with an older one.
        if (original.isPresent()
                && copy.isPresent()
                && copy.get().serial() > original.get().serial()) {
            file.write(copy.get());
        }
        NetworkLayout stored = file.load().orElse(NetworkLayout.empty(bootId));
        List<NetworkMember> members = stored.members().stream()
                .map(member -> stored.bootId().equals(bootId) ? member : member.withRun(""))
                .toList();
        return new NetworkLayout(
                VERSION, bootId, stored.serial(), stored.networks(), members, stored.hostServices(), stored.overlay());
    }
}
