package dev.reeve.runtime.microvm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.realm.Chore;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.RunSockets;
import dev.reeve.runtime.shim.ShimRequest;
import dev.reeve.vm.Gate;
import dev.reeve.vm.Machines;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/** Asks a guest's init what listens in the guest. */
final class GuestSockets {
    private static final int MAX_BYTES = 1 << 20;

    private GuestSockets() {}

    static RunSockets read(Realm realm, Machines machines, Gate gate) throws IOException, InterruptedException {
        ShimRequest request = machines.enter(gate, Machines.tool(List.of("sockets", GuestCommand.CGROUP.toString())));
        // A guest is not trusted to end its answer.
        ByteArrayOutputStream report = new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] bytes, int offset, int length) {
                super.write(bytes, offset, Math.min(length, MAX_BYTES - size()));
            }
        };
        try {
            new Chore(realm.facilities(), List.of("the guest"), request).run(InputStream.nullInputStream(), report);
        } finally {
            realm.facilities().cleanUpAfter(request);
        }
        return RunSockets.parse(report.toString(ISO_8859_1));
    }
}
