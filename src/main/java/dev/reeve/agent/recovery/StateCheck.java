package dev.reeve.agent.recovery;

import dev.reeve.agent.node.FleetMembership;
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
    private static final String ADDRESSES_LOST =
            "the containers' addresses; those that run keep theirs, and no other joins a network until they have all been stopped";
    private static final String ROUTES_LOST =
            "which routes were paused; run `reeve up` in each project that has routes";
    private static final String IDENTITY_LOST =
            "this node's certificate; join again, with a token from `reeve node token --node NAME`";

    /** A file that keeps any agent from starting. {@code loss} says what the user must do once it is removed. */
    record DamagedFile(List<Path> files, String fault, String loss) {}

    private interface Reading {
        void read() throws IOException;
    }

    /** For an agent that is starting, and will read the rest of its state itself. */
    public void beforeStart() throws IOException {
        inspection().check(false);
        requireIntactFiles();
    }

    /** For a command that is about to stop a working agent, and start its own. */
    public void beforeReplacing() throws IOException {
        refuseNewerFiles();
        inspection().check(true);
        requireIntactFiles();
    }

    /** Returns a fault in the store that a repair would fix. Throws for any other, such as a newer format. */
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
        Path state = home.state();
        for (Path directory : List.of(state, state.resolve("helpers"), state.resolve("routing"))) {
            var _ = StoredRuns.in(directory);
        }
        ImageIndex.refuseNewer(home);
    }

    private void requireIntactFiles() throws IOException {
        List<DamagedFile> damaged = damagedFiles();
        if (!damaged.isEmpty()) {
            throw new UnusableStoreException(damaged.getFirst().fault(), null);
        }
    }

    /** Returns the files that cannot be restored from their copies. Throws for a file of a newer format. */
    List<DamagedFile> damagedFiles() throws IOException {
        List<DamagedFile> damaged = new ArrayList<>();
        MirroredJson<?> layout = LayoutStore.file(home);
        MirroredJson<?> routing = RoutingStore.file(home);
        check(layout::peek, List.of(layout.file(), layout.copy()), ADDRESSES_LOST, damaged);
        check(routing::peek, List.of(routing.file(), routing.copy()), ROUTES_LOST, damaged);
        check(() -> FleetMembership.isNode(home), List.of(FleetMembership.identityFile(home)), IDENTITY_LOST, damaged);
        return damaged;
    }

    private static void check(Reading reading, List<Path> files, String loss, List<DamagedFile> damaged)
            throws IOException {
        try {
            reading.read();
        } catch (DamagedFileException failure) {
            damaged.add(new DamagedFile(
                    files, Errno.explain(failure).lines().findFirst().orElse(""), loss));
        }
    }

    /** For {@code doctor}, when no agent of this build is running. */
    public Diagnosis diagnose() {
        try {
            beforeReplacing();
            return Files.exists(home.store())
                    ? intact(files(), Optional.empty())
                    : Diagnosis.ok(DIAGNOSIS, "none yet; the first agent makes it");
        } catch (UnusableStoreException unusable) {
            return broken(unusable.fault(), REPAIR);
        } catch (IOException failure) {
            return broken(Errno.explain(failure), "No agent of this build starts until it can read that.");
        }
    }

    /** The same diagnosis in a running agent. Call it on the loop. */
    public static Diagnosis diagnose(StoreGuard guard) {
        guard.check();
        return guard.fault()
                .map(fault -> broken(fault, REPAIR))
                .orElseGet(() -> intact(guard.files(), guard.copyFailure()));
    }

    private static Diagnosis intact(StoreFiles files, Optional<String> copyFailure) {
        if (copyFailure.isPresent()) {
            String fix = "Make room for " + files.copy() + ", which `reeve agent repair` restores from.";
            return Diagnosis.missing(DIAGNOSIS, "its copy cannot be renewed: " + copyFailure.get(), fix);
        }
        String copy = Files.exists(files.copy()) ? ", and has a copy in " + files.copy() : "";
        return Diagnosis.ok(DIAGNOSIS, files.store() + " is sound" + copy);
    }

    private static Diagnosis broken(String detail, String fix) {
        return new Diagnosis(DIAGNOSIS, Diagnosis.Verdict.BROKEN, detail, fix);
    }
}
