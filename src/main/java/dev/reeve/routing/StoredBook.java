package dev.reeve.routing;

import dev.reeve.daemon.Home;
import dev.reeve.json.MirroredJson;
import java.nio.file.Path;

/** Where the {@link Book} is stored. */
public final class StoredBook {
    private StoredBook() {}

    /** For a look at whether it can be read. */
    public static MirroredJson<?> file(Home home) {
        return in(home.state().resolve("routing"));
    }

    static MirroredJson<Book> in(Path folder) {
        return new MirroredJson<>(folder.resolve("routes.json"), Book.VERSION, Book.class);
    }
}
