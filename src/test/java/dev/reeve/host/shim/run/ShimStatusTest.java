package dev.reeve.host.shim.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.core.lifecycle.RunOutcome;
import dev.reeve.host.shim.FailureClassifier;
import dev.reeve.host.shim.KeyValueText;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.vm.MonitorErrors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ShimStatusTest {
    private static final LaunchRecord RECORD = LaunchRecord.parse("run=7\0program=serve");
    private static final FailureClassifier MONITOR = new MonitorErrors();

    private static ShimStatus status(String text) {
        return new ShimStatus(KeyValueText.parse(text, " "));
    }

    private static RunOutcome.Exit exit(String text, FailureClassifier classifier) {
        return (RunOutcome.Exit)
                status("phase=ended " + text).outcome(RECORD, classifier).orElseThrow();
    }

    @ParameterizedTest
    @CsvSource({
        "code=137 oom=1, MEMORY_LIMIT",
        "code=137 cause=oom, MEMORY_LIMIT",
        "code=1 oom=1, NONE",
        "code=137, NONE",
        "code=137 killed=1 oom=1, GRACE_PERIOD",
        "code=137 cause=grace, GRACE_PERIOD",
        "code=1 cause=hung, GRACE_PERIOD"
    })
    void aKillIsAttributedToTheRightLimit(String text, RunOutcome.Killer killer) {
        assertThat(exit(text, MONITOR).killer()).isEqualTo(killer);
    }

    @Test
    void theDriverDescribesItsOwnCausesAndAnUnknownOneStillCountsAsAFailure() {
        assertThat(exit("cause=vmm_exit detail=3", MONITOR).fault())
                .isEqualTo("lost its VMM, which exited with code 3");
        assertThat(exit("cause=vmm_exit detail=3", FailureClassifier.DEFAULT).fault())
                .isEqualTo("ended abnormally (vmm_exit)");
        assertThat(exit("cause=network", MONITOR).fault()).isEqualTo(RunOutcome.Exit.LOST_NETWORK);
        assertThat(exit("cause=none", MONITOR).fault()).isEmpty();
        assertThat(exit("cause=zzz", MONITOR).fault()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "code=0, true",
        "code=3, true",
        "code=137 oom=1, true",
        "code=137, false",
        "code=143, false",
        "code=0 stop=1, false",
        "code=1 cause=guest, false"
    })
    void anExitBeforeARebootCountsUnlessTheShutdownMayHaveCausedIt(String text, boolean counts) {
        assertThat(status("phase=ended " + text).ownExit(RECORD, MONITOR).isPresent())
                .isEqualTo(counts);
    }

    @Test
    void aProgramThatNeverRanIsNotReportedAsLaunched() {
        InstanceId id = new InstanceId("shop", "web", 1);
        ShimStatus refused = status("phase=ended pid=8 step=exec errno=2");

        assertThat(refused.progress(id, RECORD, MONITOR)).isEmpty();
        assertThat(refused.outcome(RECORD, MONITOR))
                .contains(new RunOutcome.LaunchFailed("'serve' is not in the service's PATH", true));
        assertThat(status("phase=running pid=8 began=5 lost=9 stop=1").progress(id, RECORD, MONITOR))
                .containsExactly(
                        new RunEvent.Launched(id, 7, 8, new MonotonicTime(5)),
                        new RunEvent.OutputLost(id, 7, 9),
                        new RunEvent.StopBegan(id, 7));
    }
}
