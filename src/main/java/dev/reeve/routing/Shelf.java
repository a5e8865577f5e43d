package dev.reeve.routing;

import dev.reeve.linux.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The book on disk, and beside it the rules that block every route, for the early-boot unit. */
final class Shelf {
    private final Path folder;
    private final Naming naming;
    private Book stored = Book.EMPTY;
    private boolean complete;

    Shelf(Path folder, Naming naming) {
        this.folder = folder;
        this.naming = naming;
    }

    Optional<Book> load() throws IOException {
        Optional<Book> book = StoredBook.in(folder).load();
        stored = book.orElse(Book.EMPTY);
        return book;
    }

    /** Returns once all is on disk. */
    void store(Book book) throws IOException {
        if (book.equals(stored) && complete) {
            return;
        }
        complete = false;
        Folders.createPrivate(folder);
        Blueprint blocked = new Blueprint(naming, book, Lane.of(book, _ -> Optional.empty(), Instant.now())).blocked();
        write("blocked.nft", new SteeringRules(blocked).script(Map.of()));
        for (Map.Entry<String, String> file : BootFence.files(blocked).entrySet()) {
            write(file.getKey(), file.getValue());
        }
        for (String family : List.of("4", "6")) {
            write(
                    "blocked.ipv" + family,
                    String.join("\n", new Backing(blocked, family.equals("6")).commands(List.of(), List.of())) + "\n");
        }
        if (!book.equals(stored)) {
            StoredBook.in(folder).write(book);
        }
        stored = book;
        complete = true;
    }

    /** When the host has nothing left of it. The book goes last, since it has the next agent look. */
    void clear() throws IOException {
        for (Path other : Folders.list(folder)) {
            if (!other.equals(file()) && !Files.isDirectory(other)) {
                Files.delete(other);
            }
        }
        Folders.deleteForGood(file());
        stored = Book.EMPTY;
        complete = false;
    }

    private void write(String name, String text) throws IOException {
        Path file = folder.resolve(name);
        if (Files.notExists(file) || !Files.readString(file).equals(text)) {
            Folders.replace(file, text);
        }
    }

    private Path file() {
        return StoredBook.in(folder).file();
    }
}
