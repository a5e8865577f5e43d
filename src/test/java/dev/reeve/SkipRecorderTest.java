package dev.reeve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.launcher.core.LauncherConfig;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

class SkipRecorderTest {
    @TempDir
    Path directory;

    @Test
    void everyKindOfSkipIsRecordedAndOnlyListedOnesPassTheCheck() throws IOException, InterruptedException {
        Path skips = directory.resolve("skips");
        LauncherFactory.create(LauncherConfig.builder()
                        .enableTestExecutionListenerAutoRegistration(false)
                        .build())
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(
                                        selectClass(SkippedMethods.class),
                                        selectClass(DisabledClass.class),
                                        selectClass(AbortedClass.class))
                                .build(),
                        new SkipRecorder(skips));

        List<String> recorded = Files.readAllLines(skips);
        assertThat(recorded)
                .containsExactly(
                        "AbortedClass: needs root",
                        "DisabledClass: broken",
                        "SkippedMethods#aborted: needs a tool",
                        "SkippedMethods#disabled: slow");
        assertThat(check(skips, recorded)).isZero();
        assertThat(check(skips, recorded.subList(1, 4))).isOne();
        assertThat(check(skips, List.of("# a comment", ""))).isOne();
        assertThat(check(directory.resolve("absent"), recorded)).isOne();
    }

    private int check(Path skips, List<String> allowed) throws IOException, InterruptedException {
        Path list = Files.write(directory.resolve("allowed"), allowed);
        return new ProcessBuilder("scripts/check-skips", skips.toString(), list.toString())
                .start()
                .waitFor();
    }

    static class SkippedMethods {
        @Test
        void passes() {}

        @Test
        void aborted() {
            abort("needs a tool");
        }

        @Test
        @Disabled("slow")
        void disabled() {}
    }

    @Disabled("broken")
    static class DisabledClass {
        @Test
        void neverRuns() {}
    }

    static class AbortedClass {
        @BeforeAll
        static void requireRoot() {
            abort("needs root");
        }

        @Test
        void neverRuns() {}
    }
}
