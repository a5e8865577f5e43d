package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.util.List;
import org.junit.jupiter.api.Test;

class CancelledLaunchTest extends EndToEnd {
    @Test
    void stopEndsALaunchThatIsBeingPreparedAndItsProgramNeverRuns() {
        box.write("slow-nft", """
                #!/bin/sh
                cd %s
                if rm stall 2>/dev/null; then echo $$ >stalled; exec sleep 600; fi
                exec /usr/sbin/nft "$@"
                """.formatted(box.directory));
        box.startAsTester(List.of("chmod", "755", "slow-nft")).exits(0);
        box.writeSettings("tools: {nft: " + box.directory.resolve("slow-nft") + "}");
        TestImages.isolateWithImage(box);
        box.reeve("agent start");
        box.manifest("web: {image: box, command: sh -c 'echo ran; sleep 600', stop_signal: SIGKILL}");
        box.write("stall", "");
        box.reeve("up --no-wait");
        ProcessId tool = box.processIn("stalled");

        box.reeve("stop");

        assertThat(tool.isAlive()).isFalse();
        assertThat(box.state("web")).isEqualTo("stopped");
        assertThat(box.logs("web")).isEmpty();

        box.reeve("start");
        TestBox.eventually(() -> assertThat(box.logs("web")).isEqualTo("ran\n"));
    }
}
