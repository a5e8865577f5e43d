package dev.reeve.host.vm;

import dev.reeve.base.value.ByteSize;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** All that one machine has. Its guest finds disks and cards in the order in which they were added. */
public final class VmDevices {
    /** Firecracker has 17 devices, of which the channel is one. */
    private static final int MAX_DEVICES = 16;

    /** A file, or a block device. */
    record Disk(Path path, boolean writable) {}

    record Card(String tap, String mac) {}

    private final int cpus;
    private final ByteSize memory;
    private final List<Disk> disks = new ArrayList<>();
    private final List<Card> cards = new ArrayList<>();

    public VmDevices(int cpus, ByteSize memory) {
        this.cpus = cpus;
        this.memory = memory;
    }

    /** Returns the guest's name for it. */
    public String addDisk(Path path, boolean writable) throws IOException {
        expectRoom();
        disks.add(new Disk(path, writable));
        return "/dev/vd" + (char) ('a' + disks.size() - 1);
    }

    public void addCard(String tap, String mac) throws IOException {
        expectRoom();
        cards.add(new Card(tap, mac));
    }

    private void expectRoom() throws IOException {
        if (disks.size() + cards.size() == MAX_DEVICES) {
            throw new IOException("a microVM can have at most " + (MAX_DEVICES - 2)
                    + " networks, volumes and copied directories together");
        }
    }

    public int cpus() {
        return cpus;
    }

    long megabytes() {
        return memory.bytes() >> 20;
    }

    List<Disk> disks() {
        return disks;
    }

    List<Card> cards() {
        return cards;
    }
}
