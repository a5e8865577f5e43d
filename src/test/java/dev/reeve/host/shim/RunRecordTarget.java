package dev.reeve.host.shim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.FileTrees;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.fuzz.Target;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A run record. However it is damaged, an agent can read it, and it names no folder or cgroup but the run's own. */
public final class RunRecordTarget implements Target {
    @Override
    public List<byte[]> seeds() {
        String note =
                "run=1\0revision=1\0boot=b\0runtime=process\0name=run.shop.web.1\0token=ab\0cgroup=/sys/fs/cgroup/a/run.shop.web.1\0files=/dev/shm/reeve-ab\0stop_signal=15\0stop_grace_ms=10000\0program=sh\0working_dir=/shop";
        return Stream.of(
                        "phase=exited shim=7 pid=8 start=9 began=1 ended=2 code=137 signal=9 stop=1 oom=1 lost=3 cause=oom detail=1",
                        "phase=exited shim=7 pid=8 code=137 cause=vmm_signal",
                        "phase=ended step=exec errno=2")
                .map(status -> Target.bytes(String.format("%-511s\n", "reeve-run=1 token=ab " + status) + note))
                .toList();
    }

    @Override
    public void check(byte[] input) throws IOException {
        Path directory = Files.createTempDirectory("reeve-fuzz-");
        Files.write(RunRecord.file(directory), input);
        try (RunRecord record = RunRecord.open(directory)) {
            LaunchRecord note = record.note();
            record.status().progress(new InstanceId("shop", "web", 1), note);
            record.status().ending(note);
            note.files().ifPresent(files -> assertThat(files.toString()).contains("/reeve-"));
            note.cgroups()
                    .all()
                    .forEach(cgroup -> assertThat(
                                    cgroup.directory().getFileName().toString())
                            .matches("(?s)(run|once)\\..*"));
        } finally {
            FileTrees.remove(directory);
        }
    }
}
