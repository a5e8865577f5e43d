package dev.reeve.host.vm;

import dev.reeve.base.value.ByteSize;
import dev.reeve.host.shim.ShimRequest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.OptionalInt;

/** A virtual machine monitor: Firecracker or QEMU. */
public sealed interface Vmm permits Firecracker, Qemu {
    /** The kernel command line for every VMM. A guest shuts its microVM down by rebooting. */
    String KERNEL_OPTIONS =
            "console=ttyS0 8250.nr_uarts=1 quiet loglevel=3 panic=-1 pci=off swiotlb=noforce cryptomgr.notests";

    enum Kind {
        FIRECRACKER("firecracker", "Firecracker", "32m"),
        KVM("qemu", "QEMU with KVM", "96m"),
        EMULATION("qemu", "QEMU's emulation", "192m");

        private final String program;
        private final String description;
        private final long overheadBytes;

        Kind(String program, String description, String overhead) {
            this.program = program;
            this.description = description;
            this.overheadBytes = ByteSize.parse(overhead).bytes();
        }

        public String program() {
            return program;
        }

        /** Returns the memory that the VMM and its monitor may use, besides the guest's memory and page tables. */
        public ByteSize overhead() {
            return new ByteSize(overheadBytes);
        }

        public String describe() {
            return description;
        }
    }

    /** One boot. {@code directory} is the run's, and {@code user} is the VMM's UID, unless root is the only user. */
    record Launch(VmDevices devices, Path kernel, Path initramfs, Path directory, OptionalInt user) {}

    Kind kind();

    /** Adds the VMM's command and API calls to the monitor's plan, and its mounts to the shim's request. */
    void configure(Launch launch, GuestScript plan, ShimRequest request) throws IOException;
}
