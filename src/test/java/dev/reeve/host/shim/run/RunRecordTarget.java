package dev.reeve.host.shim.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.FileTrees;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.fuzz.Target;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.vm.MonitorErrors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * Fuzzes run records. An agent must be able to read a damaged one, which must never name another run's directory or
 * cgroup.
 */
public final class RunRecordTarget implements Target {
    @Override
    public List<byte[]> seeds() {
        String record =
                "run=1\0revision=1\0boot=b\0runtime=process\0name=run.shop.web.1\0token=ab\0cgroup=/sys/fs/cgroup/a/run.shop.web.1\0files=/dev/shm/reeve-ab\0stop_signal=15\0stop_grace_ms=10000\0program=sh\0working_dir=/shop";
        return Stream.of(
                        "phase=exited shim=7 pid=8 start=9 began=1 ended=2 code=137 signal=9 stop=1 oom=1 lost=3 cause=oom detail=1",
                        "phase=exited shim=7 pid=8 code=137 cause=vmm_signal",
                        "phase=ended step=exec errno=2")
                .map(status -> Target.bytes(String.format("%-511s\n", "reeve-run=1 token=ab " + status) + record))
                .toList();
    }

    @Override
    public void check(byte[] input) throws IOException {
        Path directory = Files.createTempDirectory("reeve-fuzz-");
        Files.write(RunRecord.file(directory), input);
        try (RunRecord file = RunRecord.open(directory)) {
            LaunchRecord record = file.launchRecord();
            file.status().progress(new InstanceId("shop", "web", 1), record, new MonitorErrors());
            file.status().outcome(record, new MonitorErrors());
            record.files().ifPresent(files -> assertThat(files.toString()).contains("/reeve-"));
            record.cgroups()
                    .all()
                    .forEach(cgroup -> assertThat(
                                    cgroup.directory().getFileName().toString())
                            .matches("(?s)(run|once)\\..*"));
        } finally {
            FileTrees.remove(directory);
        }
    }
}
