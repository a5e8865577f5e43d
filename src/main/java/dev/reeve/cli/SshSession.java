package dev.reeve.cli;

import dev.reeve.base.linux.HostProgram;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.linux.Tty;
import dev.reeve.base.value.Signal;
import dev.reeve.server.site.SshTarget;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Runs {@code exec} or {@code run} over ssh. ssh does not forward signals, so each uses a new connection. */
final class SshSession {
    private static final int SIGNALLED = 128;
    private static final Duration HANG_UP_TIMEOUT = Duration.ofSeconds(1);

    /** ssh must survive signals to its process group, but end with this process. An old setpriv lacks --pdeathsig. */
    private static final String IGNORING_SIGNALS = """
            trap '' HUP INT TERM USR1
            setpriv --pdeathsig KILL true 2>/dev/null && exec setpriv --pdeathsig KILL "$@"
            exec "$@"
            """;

    /** Whatever the command starts inherits the variable, so its value includes the PID of the command itself. */
    private static final String SEND_SIGNAL = """
            for file in $(grep -l "REEVE_SSH_SESSION=$1:" /proc/[0-9]*/environ 2>/dev/null); do
              pid=${file#/proc/}; pid=${pid%/*}
              if grep -q "REEVE_SSH_SESSION=$1:$pid:" "$file"; then kill -"$2" "$pid"; exit; fi
            done
            exit 1""";

    private final SshTarget remote;
    private final String token = UUID.randomUUID().toString();
    private volatile int undelivered;

    SshSession(SshTarget remote) {
        this.remote = remote;
    }

    /** {@code script} must end by an exec of the command. Returns the command's exit code. */
    int run(boolean terminal, String script, List<String> arguments, Map<String, String> environment)
            throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", IGNORING_SIGNALS, "ssh"));
        command.addAll(remote.attended(terminal, "export REEVE_SSH_SESSION=" + token + ":$$:; " + script, arguments));
        Process ssh = HostProgram.startInForeground(command, environment);
        Tty.onSignal("INT", () -> forward(Signal.parse("INT"), ssh));
        ProcessInput.forwardSignals(signal -> forward(signal, ssh));
        int code = ssh.waitFor();
        return undelivered != 0 ? SIGNALLED + undelivered : code;
    }

    /** If the command has not begun, or a second login fails, the signal ends the connection. */
    private void forward(Signal signal, Process ssh) {
        try {
            String _ = remote.shell(SEND_SIGNAL, token, Integer.toString(signal.number()))
                    .text();
        } catch (IOException | InterruptedException failure) {
            if (ssh.isAlive()) {
                undelivered = signal.number();
                hangUp(ssh);
            }
        }
    }

    /** SIGQUIT lets ssh restore the terminal. */
    private static void hangUp(Process ssh) {
        try {
            ProcessId process = ProcessId.of((int) ssh.pid()).orElseThrow(IOException::new);
            process.signal(Signal.parse("QUIT").number());
            if (ssh.waitFor(HANG_UP_TIMEOUT)) {
                return;
            }
        } catch (IOException | InterruptedException gone) {
            // SIGKILL covers both.
        }
        ssh.destroyForcibly();
    }
}
