package dev.reeve.network;

import dev.reeve.daemon.Home;
import dev.reeve.json.MirroredJson;
import java.io.IOException;
import java.util.Optional;

/** Where the {@link Layout} is stored. */
public final class StoredLayout {
    private StoredLayout() {}

    /** For a look at whether it can be read. */
    public static MirroredJson<?> file(Home home) {
        return in(home);
    }

    /** The copy is written last, so it is ahead only of a file that was replaced by an older one. */
    static Optional<Layout> load(MirroredJson<Layout> file) throws IOException {
        Optional<Layout> own = file.peek();
        Optional<Layout> copied = file.readCopy();
        if (own.isPresent()
                && copied.isPresent()
                && copied.get().serial() > own.get().serial()) {
            file.write(copied.get());
        }
        return file.load();
    }

    static MirroredJson<Layout> in(Home home) {
        return new MirroredJson<>(home.state().resolve("networks.json"), Layout.VERSION, Layout.class);
    }
}
