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

/** Asks a guest's init for the guest's listening sockets. */
final class GuestSockets {
    private static final int MAX_BYTES = 1 << 20;

    private GuestSockets() {}

    static RunSockets read(UserNamespace userNamespace, MicrovmHost microvmHost, MonitorSocket monitor)
            throws IOException, InterruptedException {
        ShimRequest request =
                microvmHost.enter(monitor, MicrovmHost.tool(List.of("sockets", GuestCommand.CGROUP.toString())));
        // The guest is untrusted, so the size of its answer is capped.
        ByteArrayOutputStream report = new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] bytes, int offset, int length) {
                super.write(bytes, offset, Math.min(length, MAX_BYTES - size()));
            }
        };
        try {
            new HostTool(userNamespace.capabilities(), List.of("the guest"), request)
                    .run(InputStream.nullInputStream(), report);
        } finally {
            request.target().removeHandover();
        }
        return RunSockets.parse(report.toString(ISO_8859_1));
    }
}
