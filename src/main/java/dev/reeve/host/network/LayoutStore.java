package dev.reeve.host.network;

import dev.reeve.base.json.MirroredJson;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.util.Optional;

/** Where the {@link NetworkLayout} is stored. */
public final class LayoutStore {
    private LayoutStore() {}

    /** For a look at whether it can be read. */
    public static MirroredJson<?> file(ReeveHome home) {
        return in(home);
    }

    /** The copy is written last, so it is ahead only of a file that was replaced by an older one. */
    static Optional<NetworkLayout> load(MirroredJson<NetworkLayout> file) throws IOException {
        Optional<NetworkLayout> own = file.peek();
        Optional<NetworkLayout> copied = file.readCopy();
        if (own.isPresent()
                && copied.isPresent()
                && copied.get().serial() > own.get().serial()) {
            file.write(copied.get());
        }
        return file.load();
    }

    static MirroredJson<NetworkLayout> in(ReeveHome home) {
        return new MirroredJson<>(home.state().resolve("networks.json"), NetworkLayout.VERSION, NetworkLayout.class);
    }
}
