package dev.reeve.network;

import dev.reeve.daemon.Home;
import dev.reeve.json.MirroredJson;

/** Where the {@link Layout} is stored. */
public final class StoredLayout {
    private StoredLayout() {}

    /** For a look at whether it can be read. */
    public static MirroredJson<?> file(Home home) {
        return in(home);
    }

    static MirroredJson<Layout> in(Home home) {
        return new MirroredJson<>(home.state().resolve("networks.json"), Layout.VERSION, Layout.class);
    }
}
