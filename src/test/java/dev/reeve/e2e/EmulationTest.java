package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Checks a machine that has no working KVM, and whose settings do not allow emulation. */
@Tag("lab")
class EmulationTest extends EndToEnd {
    private static final String NO_KVM_BOOTS_IN_TIME = "trial_timeout: 1ms";
    private static final String[] REFUSAL = {"not a security boundary", "microvm: {allow_emulation: true}"};

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @Test
    void noMicrovmStartsUnlessItIsAcceptedButOneThatRunsIsKeptAndBackedUp() {
        CanaryService web = CanaryService.up(box, "microvm", "");
        String manifest = box.read("reeve.yaml");
        box.stopAgent();
        box.writeSettings(TestKernel.settings(NO_KVM_BOOTS_IN_TIME));

        assertThat(box.startReeve("restart").exits(1).err()).contains(REFUSAL).contains("Nothing was restarted");
        TestProcess unchanged = box.reeve("up");
        assertThat(unchanged.out() + unchanged.err()).contains("it keeps running");
        box.write("reeve.yaml", manifest.replace("128m", "160m"));
        assertThat(box.startReeve("up").exits(1).err()).contains(REFUSAL).contains("Nothing was changed");
        box.write("reeve.yaml", manifest);
        web.expectUntouchedAndSupervised();
        box.reeve("volume backup shop_data data.tar");
        assertThat(box.shell("tar -xOf data.tar ./file").out()).isEqualTo("kept\n");

        box.reeve("stop");
        assertThat(box.startReeve("up").exits(1).err()).contains(REFUSAL);
        TestProcess run = box.startReeve("run web true");
        assertThat(run.exitCode()).isNotZero();
        assertThat(run.err()).contains(REFUSAL);
        assertThat(box.reeve("doctor --quick").out()).contains(REFUSAL);
        box.stopAgent();
        box.writeSettings(TestKernel.settings(NO_KVM_BOOTS_IN_TIME + ", allow_emulation: true"));
        box.reeve("up");
        eventually(() -> assertThat(box.reeve("status").out()).contains("it is emulated"));
    }

    @Test
    void aNodeKeepsWhatRunsAndOffersNoMoreMicrovms() {
        String service = "{image: box, pull_policy: never, runtime: microvm, mem_limit: 128m, command: sleep 600,"
                + " network_mode: none}";
        try (FleetNetwork lan = new FleetNetwork(box)) {
            lan.startServer("{}");
            TestBox node = lan.add(21);
            node.writeSettings(TestKernel.settings("vmm: emulation"));
            TestImages.addBoxImage(node);
            lan.join(node, "n1");
            lan.useFleet();
            box.up("old: " + service);
            String running =
                    node.shell("cat $REEVE_HOME/state/instances/*/record").out();

            node.stopAgent();
            node.writeSettings(TestKernel.settings(NO_KVM_BOOTS_IN_TIME));
            node.reeve("agent start");
            box.manifest("old: " + service + "\nnew: " + service);
            box.startReeve("up --no-wait").exitCode();

            eventually(() -> assertThat(box.service("new").get("reason").asString(""))
                    .contains("waiting for a node")
                    .contains(REFUSAL));
            node.restartAgent();
            eventually(() -> assertThat(box.state("old")).isEqualTo("running"));
            assertThat(node.shell("cat $REEVE_HOME/state/instances/*/record").out())
                    .isEqualTo(running);
        }
    }
}
