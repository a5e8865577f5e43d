package dev.reeve.host.vm;

import dev.reeve.base.value.ByteSize;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The virtual hardware of one microVM. The guest sees disks and interfaces in the order in which they were added. */
public record VmDevices(int cpus, long megabytes, List<Disk> disks, List<NetworkDevice> interfaces) {
    /** Firecracker supports 17 devices, and the monitor's channel uses one. */
    private static final int MAX_DEVICES = 16;

    /** {@code path} is a file or a block device. */
    record Disk(Path path, boolean writable) {}

    record NetworkDevice(String tap, String mac) {}

    public VmDevices(int cpus, ByteSize memory) {
        this(cpus, memory.bytes() >> 20, new ArrayList<>(), new ArrayList<>());
    }

    /** Returns the disk's device path in the guest. */
    public String addDisk(Path path, boolean writable) throws IOException {
        checkCapacity();
        disks.add(new Disk(path, writable));
        return "/dev/vd" + (char) ('a' + disks.size() - 1);
    }

    public void addInterface(String tap, String mac) throws IOException {
        checkCapacity();
        interfaces.add(new NetworkDevice(tap, mac));
    }

    private void checkCapacity() throws IOException {
        if (disks.size() + interfaces.size() == MAX_DEVICES) {
            throw new IOException("a microVM can have at most " + (MAX_DEVICES - 2)
                    + " networks, volumes and copied directories together");
        }
    }
}
