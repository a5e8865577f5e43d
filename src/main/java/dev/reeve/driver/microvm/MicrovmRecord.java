package dev.reeve.driver.microvm;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.api.VolumeAttachment;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.driver.RunContext;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.host.vm.Vmm;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The configuration of an instance's latest microVM, as shown in its status.
 *
 * @param began when the launch began, by {@link CurrentProcess#monotonicMillis}
 * @param fellBack true if it is emulated because no better VMM works
 * @param pageTableBytes the memory allowed for the VMM's page tables; 0 in files that lack the field
 */
public record MicrovmRecord(
        int version,
        Vmm.Kind vmm,
        int cpus,
        long began,
        List<VolumeAttachment> volumes,
        boolean fellBack,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) long pageTableBytes) {
    private static final int VERSION = 1;

    static MicrovmRecord of(RunContext run, MicrovmHost.Ready ready, int cpus, List<VolumeAttachment> volumes) {
        Vmm.Kind vmm = ready.hypervisor().kind();
        boolean fellBack = ready.fallback() != null;
        long pageTables = run.spec().limits().pageTableBytes();
        return new MicrovmRecord(VERSION, vmm, cpus, run.record().began(), volumes, fellBack, pageTables);
    }

    /** The file is useless after a power cut, so it is not synced. */
    void write(Path records) throws IOException {
        Directories.replaceUnsynced(records.resolve("machine.json"), Json.write(this));
    }

    public static Optional<MicrovmRecord> read(Path records) throws IOException {
        return StoredJson.read(records.resolve("machine.json"), VERSION, MicrovmRecord.class);
    }
}
