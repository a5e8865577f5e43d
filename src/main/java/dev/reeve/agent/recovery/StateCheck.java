package dev.reeve.agent.recovery;

import dev.reeve.agent.node.NodeIdentityFile;
import dev.reeve.agent.routing.RoutingStore;
import dev.reeve.agent.store.StoreFiles;
import dev.reeve.agent.store.StoreGuard;
import dev.reeve.agent.store.StoreInspection;
import dev.reeve.agent.store.UnusableStoreException;
import dev.reeve.api.Diagnosis;
import dev.reeve.base.json.DamagedFileException;
import dev.reeve.base.json.MirroredJson;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.image.ImageIndex;
import dev.reeve.host.network.LayoutStore;
import dev.reeve.host.shim.run.StoredRuns;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Finds out whether an agent of this build can start on a home's state. It changes nothing. */
public record StateCheck(ReeveHome home) {
    private static final String DIAGNOSIS = "store";
    private static final String REPAIR = "Run `reeve agent repair`; services keep running.";

    /**
     * A damaged file that prevents any agent from starting. {@code loss} says what the user must do once it is removed.
     */
    record DamagedFile(List<Path> files, String fault, String loss) {}

    private interface Reading {
        void read() throws IOException;
    }

    /** For an agent that is starting, and will read the rest of its state itself. */
    public void beforeStart() throws IOException {
        inspection().check(false);
        expectSoundFiles();
    }

    /** For a command that is about to stop a working agent, and start its own. */
    public void beforeReplacing() throws IOException {
        refuseNewerFiles();
        inspection().check(true);
        expectSoundFiles();
    }

    /**
     * Returns the fault in the store that a repair would fix, if any. Throws for one that it cannot fix, such as a
     * newer format.
     */
    Optional<String> storeFault() throws IOException {
        refuseNewerFiles();
        try {
            inspection().check(true);
            return Optional.empty();
        } catch (UnusableStoreException unusable) {
            return Optional.of(unusable.fault());
        }
    }

    StoreFiles files() {
        return new StoreFiles(home.store());
    }

    private StoreInspection inspection() {
        return new StoreInspection(files(), () -> StoredRuns.in(home.state()));
    }

    private void refuseNewerFiles() throws IOException {
        for (Path directory : List.of(
                home.state(), home.state().resolve("helpers"), home.state().resolve("routing"))) {
            var _ = StoredRuns.in(directory);
        }
        ImageIndex.refuseNewer(home);
    }

    private void expectSoundFiles() throws IOException {
        List<DamagedFile> damaged = damagedFiles();
        if (!damaged.isEmpty()) {
            throw new UnusableStoreException(damaged.getFirst().fault(), null);
        }
    }

    /** Returns the files that cannot be restored from their copies. Throws for a file of a newer format. */
    List<DamagedFile> damagedFiles() throws IOException {
        List<DamagedFile> damaged = new ArrayList<>();
        MirroredJson<?> layout = LayoutStore.file(home);
        MirroredJson<?> book = RoutingStore.file(home);
        damageIn(
                        layout::peek,
                        List.of(layout.file(), layout.copy()),
                        "the containers' addresses; those that run keep theirs, and no other joins a network until they have all been stopped")
                .ifPresent(damaged::add);
        damageIn(
                        book::peek,
                        List.of(book.file(), book.copy()),
                        "which routes were paused; run `reeve up` in each project that has routes")
                .ifPresent(damaged::add);
        damageIn(
                        () -> NodeIdentityFile.isPresent(home),
                        List.of(NodeIdentityFile.file(home)),
                        "this node's certificate; join again, with a token from `reeve node token --node NAME`")
                .ifPresent(damaged::add);
        return damaged;
    }

    private static Optional<DamagedFile> damageIn(Reading reading, List<Path> files, String loss) throws IOException {
        try {
            reading.read();
            return Optional.empty();
        } catch (DamagedFileException damaged) {
            String fault = Errno.explain(damaged).lines().findFirst().orElse("");
            return Optional.of(new DamagedFile(files, fault, loss));
        }
    }

    /** For {@code doctor}, when no agent of this build is running. */
    public Diagnosis diagnose() {
        try {
            beforeReplacing();
            return Files.exists(home.store())
                    ? sound(files(), Optional.empty())
                    : new Diagnosis(DIAGNOSIS, Diagnosis.Verdict.OK, "none yet; the first agent makes it", null);
        } catch (UnusableStoreException unusable) {
            return new Diagnosis(DIAGNOSIS, Diagnosis.Verdict.BROKEN, unusable.fault(), REPAIR);
        } catch (IOException failure) {
            return new Diagnosis(
                    DIAGNOSIS,
                    Diagnosis.Verdict.BROKEN,
                    Errno.explain(failure),
                    "No agent of this build starts until it can read that.");
        }
    }

    /** The same diagnosis in a running agent. Call it on the loop. */
    public static Diagnosis diagnose(StoreGuard guard) {
        guard.check();
        return guard.fault()
                .map(fault -> new Diagnosis(DIAGNOSIS, Diagnosis.Verdict.BROKEN, fault, REPAIR))
                .orElseGet(() -> sound(guard.files(), guard.copyFailure()));
    }

    private static Diagnosis sound(StoreFiles files, Optional<String> copyFailure) {
        if (copyFailure.isPresent()) {
            return new Diagnosis(
                    DIAGNOSIS,
                    Diagnosis.Verdict.MISSING,
                    "its copy cannot be renewed: " + copyFailure.get(),
                    "Make room for " + files.copy() + ", which `reeve agent repair` restores from.");
        }
        String copy = Files.exists(files.copy()) ? ", and has a copy in " + files.copy() : "";
        return new Diagnosis(DIAGNOSIS, Diagnosis.Verdict.OK, files.store() + " is sound" + copy, null);
    }
}
