package dev.reeve.e2e;

import static dev.reeve.e2e.Sandbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** A machine whose KVM is absent or fails its trial, and whose settings do not accept emulation. */
class EmulationTest extends EndToEnd {
    private static final String NO_KVM_BOOTS_IN_TIME = "trial_timeout: 1ms";
    private static final String[] REFUSAL = {"not a security boundary", "microvm: {allow_emulation: true}"};

    @Override
    protected Who who() {
        return Who.ROOT;
    }

    @Test
    void noMicrovmStartsUnlessItIsAcceptedButOneThatRunsIsKeptAndBackedUp() {
        Witness web = Witness.up(box, "microvm", "");
        String manifest = box.read("reeve.yaml");
        box.reeve("agent stop");
        box.settings(TestKernel.settings(NO_KVM_BOOTS_IN_TIME));

        Job unchanged = box.reeve("up");
        assertThat(unchanged.out() + unchanged.err()).contains("it keeps running");
        box.write("reeve.yaml", manifest.replace("128m", "160m"));
        assertThat(box.begin("up").exits(1).err()).contains(REFUSAL).contains("Nothing was changed");
        box.write("reeve.yaml", manifest);
        web.expectUntouchedAndSupervised();
        box.reeve("volume backup shop_data data.tar");
        assertThat(box.shell("tar -xOf data.tar ./file").out()).isEqualTo("kept\n");

        box.reeve("stop");
        assertThat(box.begin("up").exits(1).err()).contains(REFUSAL);
        Job run = box.begin("run web true");
        assertThat(run.code()).isNotZero();
        assertThat(run.err()).contains(REFUSAL);
        assertThat(box.reeve("doctor --quick").out()).contains(REFUSAL);
        box.reeve("agent stop");
        box.settings(TestKernel.settings(NO_KVM_BOOTS_IN_TIME + ", allow_emulation: true"));
        box.reeve("up");
        eventually(() -> assertThat(box.reeve("status").out()).contains("it is emulated"));
    }
}
