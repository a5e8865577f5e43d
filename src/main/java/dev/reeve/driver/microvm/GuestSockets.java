package dev.reeve.driver.microvm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.driver.RunSockets;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.host.vm.MonitorSocket;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/** Asks a guest's init what listens in the guest. */
final class GuestSockets {
    private static final int MAX_BYTES = 1 << 20;

    private GuestSockets() {}

    static RunSockets read(UserNamespace userNamespace, MicrovmHost microvmHost, MonitorSocket gate)
            throws IOException, InterruptedException {
        ShimRequest request =
                microvmHost.enter(gate, MicrovmHost.tool(List.of("sockets", GuestCommand.CGROUP.toString())));
        // A guest is not trusted to end its answer.
        ByteArrayOutputStream report = new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] bytes, int offset, int length) {
                super.write(bytes, offset, Math.min(length, MAX_BYTES - size()));
            }
        };
        try {
            new HostTool(userNamespace.facilities(), List.of("the guest"), request)
                    .run(InputStream.nullInputStream(), report);
        } finally {
            userNamespace.facilities().cleanUpAfter(request);
        }
        return RunSockets.parse(report.toString(ISO_8859_1));
    }
}
