package dev.reeve.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.reeve.base.value.Values;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The part of a status that is about an instance's latest microVM. */
public record MicrovmStatus(
        @JsonPropertyDescription("firecracker or qemu.") String vmm,
        boolean emulated,

        @JsonPropertyDescription("Null unless it runs.") @Nullable
        Long vmmPid,

        int cpus,

        @JsonPropertyDescription("What the VMM may use in addition to mem_limit.")
        long overheadBytes,

        @JsonPropertyDescription("By completed phase: prepare, kernel, setup and launch.")
        Map<String, Double> bootSeconds,

        @JsonPropertyDescription("Those that are attached now.")
        List<VolumeAttachment> volumes,

        @JsonPropertyDescription("The file with the latest output of the VMM and the guest's kernel.")
        String console) {

    public String describe() {
        List<String> names =
                volumes.stream().map(VolumeAttachment::volume).distinct().toList();
        return vmm
                + (emulated ? " (emulated)" : "")
                + (names.isEmpty() ? "" : " with " + Values.listAbbreviated(names));
    }
}
