package dev.reeve.runtime.microvm;

import dev.reeve.json.Json;
import dev.reeve.json.StoredJson;
import dev.reeve.runtime.shim.Stage;
import dev.reeve.vm.Hardware;
import dev.reeve.vm.Machines;
import dev.reeve.vm.Vmm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;

/**
 * What an instance's latest machine was given, for its status.
 *
 * @param began when its launch did, by {@link Self#monotonicMillis}
 * @param fellBack whether it is emulated for want of better
 */
public record MachineNote(int version, Vmm.Kind vmm, int cpus, long began, List<Attachment> volumes, boolean fellBack) {
    private static final int VERSION = 1;

    /** {@code device} is the guest's. */
    public record Attachment(String volume, String target, String device, boolean readOnly) {}

    static MachineNote of(Stage stage, Machines.Ready ready, Hardware hardware, List<Attachment> volumes) {
        return new MachineNote(
                VERSION,
                ready.hypervisor().kind(),
                hardware.cpus(),
                stage.note().began(),
                volumes,
                ready.warning() != null);
    }

    /** It is of no use after a power cut, so it need not reach the disk. */
    void write(Path records) throws IOException {
        Files.move(
                Files.writeString(records.resolve("machine.new"), Json.write(this)),
                records.resolve("machine.json"),
                StandardCopyOption.ATOMIC_MOVE);
    }

    public static Optional<MachineNote> read(Path records) throws IOException {
        return StoredJson.read(records.resolve("machine.json"), VERSION, MachineNote.class);
    }
}
