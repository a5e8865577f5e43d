package dev.reeve.host.vm;

import dev.reeve.base.value.ByteSize;
import dev.reeve.host.shim.ShimRequest;
import java.io.IOException;
import java.util.List;

/** All that differs between the programs that run a machine. */
public sealed interface Vmm permits Firecracker, Qemu {
    /** The guest's words to its kernel that every VMM needs. It ends the machine by rebooting. */
    String KERNEL_OPTIONS =
            "console=ttyS0 8250.nr_uarts=1 quiet loglevel=3 panic=-1 pci=off swiotlb=noforce cryptomgr.notests";

    enum Kind {
        FIRECRACKER("firecracker", "32m"),
        KVM("qemu", "96m"),
        EMULATION("qemu", "192m");

        private final String program;
        private final long overheadBytes;

        Kind(String program, String overhead) {
            this.program = program;
            this.overheadBytes = ByteSize.parse(overhead).bytes();
        }

        public String program() {
            return program;
        }

        /** What the VMM and its monitor may use beside the guest's memory and its page tables. */
        public ByteSize overhead() {
            return new ByteSize(overheadBytes);
        }

        public String describe() {
            return switch (this) {
                case FIRECRACKER -> "Firecracker";
                case KVM -> "QEMU with KVM";
                case EMULATION -> "QEMU's emulation";
            };
        }
    }

    Kind kind();

    /** The modules by which a guest reaches its monitor. */
    List<String> channelDrivers();

    /** Adds to a monitor's plan how to start it, and to the shim's request what it must find mounted. */
    void arrange(VmLaunch launch, GuestScript plan, ShimRequest request) throws IOException;
}
