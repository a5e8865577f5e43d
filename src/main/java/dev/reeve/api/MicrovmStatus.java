package dev.reeve.api;

import dev.reeve.base.value.Values;
import dev.reeve.driver.microvm.MicrovmRecord;
import dev.reeve.host.vm.BootTimings;
import dev.reeve.host.vm.Hypervisor;
import dev.reeve.host.vm.Vmm;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a status says of an instance's latest microVM.
 *
 * @param vmm {@code firecracker} or {@code qemu}
 * @param vmmPid null unless it runs
 * @param overheadBytes what the VMM may use beside the guest's memory
 * @param bootSeconds by phase, of those that are over
 * @param volumes those that are attached now
 * @param console the file with what the VMM and the guest's kernel last printed
 */
public record MicrovmStatus(
        String vmm,
        boolean emulated,
        @Nullable Long vmmPid,
        int cpus,
        long overheadBytes,
        Map<String, Double> bootSeconds,
        List<MicrovmRecord.Attachment> volumes,
        String console) {
    public static MicrovmStatus of(MicrovmRecord note, boolean runs, Path records) throws IOException {
        BootTimings marks = BootTimings.read(records);
        return new MicrovmStatus(
                note.vmm().program(),
                note.vmm() == Vmm.Kind.EMULATION,
                runs ? marks.vmmPid() : null,
                note.cpus(),
                note.vmm().overhead().bytes() + note.pageTableBytes(),
                marks.phasesSince(note.began()),
                runs ? note.volumes() : List.of(),
                Hypervisor.console(records).toString());
    }

    public String describe() {
        List<String> names = volumes.stream()
                .map(MicrovmRecord.Attachment::volume)
                .distinct()
                .toList();
        return vmm + (emulated ? " (emulated)" : "") + (names.isEmpty() ? "" : " with " + Values.some(names));
    }
}
