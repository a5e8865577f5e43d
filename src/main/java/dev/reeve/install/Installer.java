package dev.reeve.install;

import static java.util.stream.Collectors.joining;

import dev.reeve.download.DownloadEnvironment;
import dev.reeve.download.Downloads;
import dev.reeve.download.Remote;
import dev.reeve.download.Sha256;
import dev.reeve.download.Watcher;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Self;
import dev.reeve.linux.Trees;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.Install;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes an {@link Install} from its words to a folder. It fails with a message that follows the service's name. */
public final class Installer {
    private static final int FOLDER_NAME_LENGTH = 32;
    private static final int LOCKS = 64;

    private final Programs programs;
    private final Cache cache;
    private final List<ReentrantLock> locks =
            Stream.generate(ReentrantLock::new).limit(LOCKS).toList();

    public Installer(Programs programs, Path cache) {
        this.programs = programs;
        this.cache = new Cache(cache.resolve("installs"));
    }

    /** A fixed version that is installed needs no network. With {@code onlyLookUp}, it is not downloaded. */
    public Install.Pin install(
            Install install,
            Optional<SecretValue> token,
            DownloadEnvironment environment,
            boolean onlyLookUp,
            Watcher watcher)
            throws IOException, InterruptedException {
        Optional<Install.Pin> known = known(install);
        if (known.isPresent() && !Install.LATEST.equals(install.version())) {
            return known.get();
        }
        Downloads.Advice advice = new Downloads.Advice(
                "install.max_size",
                "a token in install.token_secret",
                "the token",
                remote -> remote.headers().containsKey(Remote.AUTHORIZATION));
        try (Downloads downloads = new Downloads(environment, null, advice, watcher)) {
            return install(install, new Download(install, token, downloads, cache), known, onlyLookUp);
        }
    }

    private Install.Pin install(Install install, Download download, Optional<Install.Pin> known, boolean onlyLookUp)
            throws IOException, InterruptedException {
        String identity = download.sha256() + "\n" + install.program();
        Install.Pin pin = new Install.Pin(
                download.name(), download.sha256(), Sha256.of(identity).substring(0, FOLDER_NAME_LENGTH));
        if (onlyLookUp || known.equals(Optional.of(pin))) {
            return pin;
        }
        ReentrantLock lock = locks.get(Math.floorMod(pin.sha256().hashCode(), LOCKS));
        lock.lockInterruptibly();
        try {
            // Even if the folder is there: a new version beside an old checksum, or a new key, must not pass unchecked.
            if (!known(install).equals(Optional.of(pin))) {
                Path file = download.fetch();
                if (!programs.has(pin)) {
                    place(install, pin, file);
                }
                programs.receipts().write(receiptOf(install), List.of(pin.file(), pin.sha256(), pin.folder()));
                Files.delete(file);
            }
        } finally {
            lock.unlock();
        }
        return pin;
    }

    /** Pins those of the project's installs that are in place already, with no network. */
    public Project pinKnown(Project project) throws IOException {
        List<ServiceSpec> specs = new ArrayList<>();
        for (ServiceSpec spec : project.services()) {
            Install install = spec.provisions().install();
            specs.add(install == null ? spec : known(install).map(spec::pinned).orElse(spec));
        }
        return project.with(specs);
    }

    private Optional<Install.Pin> known(Install install) throws IOException {
        List<String> receipt = programs.receipts().read(receiptOf(install));
        Install.Pin pin = receipt.size() == 3 ? new Install.Pin(receipt.get(0), receipt.get(1), receipt.get(2)) : null;
        return pin != null && programs.has(pin) ? Optional.of(pin) : Optional.empty();
    }

    /** All that decides which file it is and how that is checked. */
    private static String receiptOf(Install install) {
        Install.Release release = install.release();
        Install.Proof proof = install.proof();
        return Stream.<@Nullable Object>of(
                        Self.architecture(),
                        release == null ? null : release.api() + "/" + release.repository(),
                        install.version(),
                        install.files(),
                        install.program(),
                        proof.sha256(),
                        proof.checksums(),
                        proof.signature(),
                        proof.checksumsSignature(),
                        proof.key() == null ? null : proof.key().base64())
                .map(String::valueOf)
                .collect(joining("\0"));
    }

    /** The download is kept after a failure, which a changed {@code program} or {@code max_size} may mend. */
    private void place(Install install, Install.Pin pin, Path download) throws IOException {
        Path draft = programs.draft(pin);
        try {
            Unpacking unpacking = new Unpacking(draft.resolve(Programs.FILES), install.maxSize());
            Archives.unpack(download, install.program(), unpacking);
            Path program = unpacking.finish(install.program());
            Files.createSymbolicLink(draft.resolve(Programs.PROGRAM), draft.relativize(program));
            Folders.syncFileSystem(draft);
            programs.place(draft, pin);
        } catch (IOException failure) {
            throw new IOException("cannot unpack " + pin.file() + ": " + Errno.explain(failure), failure);
        } finally {
            Trees.remove(draft);
        }
    }

    /** {@code inUse} are the folders of the pins that services have. */
    public void prune(Set<String> inUse) throws IOException {
        programs.prune(inUse);
        cache.dropStaleParts();
    }
}
