package dev.reeve.driver.microvm;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.host.vm.VmDevices;
import dev.reeve.host.vm.Vmm;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * What an instance's latest machine was given, for its status.
 *
 * @param began when its launch did, by {@link Self#monotonicMillis}
 * @param fellBack whether it is emulated for want of better
 * @param pageTableBytes what its VMM was allowed for page tables; earlier builds allowed nothing
 */
public record MicrovmRecord(
        int version,
        Vmm.Kind vmm,
        int cpus,
        long began,
        List<Attachment> volumes,
        boolean fellBack,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) long pageTableBytes) {
    private static final int VERSION = 1;

    /** {@code device} is the guest's. */
    public record Attachment(String volume, String target, String device, boolean readOnly) {}

    static MicrovmRecord of(RunContext stage, MicrovmHost.Ready ready, VmDevices hardware, List<Attachment> volumes) {
        return new MicrovmRecord(
                VERSION,
                ready.hypervisor().kind(),
                hardware.cpus(),
                stage.note().began(),
                volumes,
                ready.fallback() != null,
                stage.spec().limits().pageTableBytes());
    }

    /** It is of no use after a power cut, so it need not reach the disk. */
    void write(Path records) throws IOException {
        Directories.replaceUnsynced(records.resolve("machine.json"), Json.write(this));
    }

    public static Optional<MicrovmRecord> read(Path records) throws IOException {
        return StoredJson.read(records.resolve("machine.json"), VERSION, MicrovmRecord.class);
    }
}
