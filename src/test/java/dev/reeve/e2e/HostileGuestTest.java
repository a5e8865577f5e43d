package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.LinkedHashMap;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Checks the monitor's limits. A script replaces the VMM, because a real guest never sends these messages. */
@Tag("lab")
class HostileGuestTest extends EndToEnd {
    private static final String VMM = """
            #!/usr/bin/python3
            import os, socket, struct, sys, time
            if "--version" in sys.argv:
                sys.exit(print("QEMU emulator version 7.2.0"))
            act = open("ACT").read()
            channel = socket.socket(socket.AF_UNIX)
            channel.connect("channel")
            os.setuid(int(sys.argv[sys.argv.index("-runas") + 1].split(":")[0]))
            send = channel.sendall
            def set_up(failure=b""):
                send(b"REEVEVM\\1")
                channel.recv(struct.unpack(">8xQ", channel.recv(16, socket.MSG_WAITALL))[0], socket.MSG_WAITALL)
                send((b"\\1" + failure if failure else b"").ljust(512, b"\\0")[:512])
                failure or channel.recv(4)
            def say(kind, text=b"", length=None):
                frame = kind + struct.pack(">I", len(text) if length is None else length) + text
                send(b"D\\0" + struct.pack(">H", len(frame)) + frame)
            exec(act)
            while channel.recv(1 << 16):
                pass
            """;

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @Test
    void aBadMessageFromAGuestEndsOnlyItsRunWithAReason() {
        box.write("vmm", VMM.replace("ACT", box.directory.resolve("act").toString()));
        box.shell("chmod +x vmm");
        box.writeSettings(TestKernel.settings("vmm: emulation, boot_timeout: 5s") + "tools: {qemu-system-x86_64: "
                + box.directory.resolve("vmm") + "}");
        TestImages.isolateWithImage(box);
        box.manifest("web: {image: box, runtime: microvm, restart: no, network_mode: none}");
        String launched = "set_up(); say(b'L'); ";

        Map<String, String> reasons = new LinkedHashMap<>();
        reasons.put("send(b'REEVEVM\\x09')", "does not speak version 1");
        reasons.put("print('\\x1b[2J' * 500000); sys.exit(3)", "its VMM exited with code 3");
        reasons.put("pass", "its guest did not boot within 5 s");
        reasons.put("set_up(b'cannot \\x1b[2J' + b'x' * 600)", "its guest cannot ?[2Jxxx");
        reasons.put("set_up(); say(b'X', b'step=exec errno=2')", "'sh' is not in the service's PATH");
        reasons.put(launched + "send(b'O\\x05\\0\\0')", "broke the protocol");
        reasons.put(launched + "send(b'D\\xff\\0\\0')", "broke the protocol");
        reasons.put(launched + "send(b'D\\0\\xff\\xff')", "broke the protocol");
        reasons.put(launched + "send(b'C\\0\\xff\\xff' * 9)", "broke the protocol");
        reasons.put(launched + "say(b'O', length=1 << 31)", "lost its guest");
        reasons.put(launched + "say(b'X', b'code=-7 signal=99 cause=oom')", "lost its guest");
        reasons.put(launched + "say(b'X', b'code=3 signal=19 cause=' + b'z' * 999)", "exited with code 3");

        reasons.forEach((act, reason) -> {
            box.write("act", act);
            box.startReeve("up").exitCode();
            eventually(() -> assertThat(box.service("web").get("reason").asString(""))
                    .as(act)
                    .contains(reason));
            assertThat(box.logs("web")).doesNotContain("\u001b");
            assertThat(box.home()
                            .resolve("state/containers/run.shop.web.1/console")
                            .toFile()
                            .length())
                    .isLessThanOrEqualTo(256 << 10);
            box.reeve("down");
        });
    }

    @Test
    void emulationCanBeForbidden() {
        box.writeSettings(TestKernel.settings("allow_emulation: false")
                + "tools: {qemu-system-x86_64: /absent, firecracker: /absent}");
        TestImages.isolateWithImage(box);
        box.manifest("web: {image: box, runtime: microvm}");

        assertThat(box.startReeve("up").exits(1).err())
                .contains(
                        "web cannot be a microVM: no VMM can be used",
                        "microvm.allow_emulation",
                        "Nothing was changed");
    }
}
