package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Runs Debian's PostgreSQL in a test's directory and network. */
final class PostgresServer implements AutoCloseable {
    private final TestBox box;
    private final String address;
    private final int port = TestBox.freePort();
    private final Path programs =
            TestFiles.list(Path.of("/usr/lib/postgresql")).getLast().resolve("bin");
    private TestProcess server;

    PostgresServer(TestBox box, String address) {
        this.box = box;
        this.address = address;
        box.shell("mkdir pg; echo hunter2 >password; ((EUID)) || chown " + TestUser.NOBODY + " pg");
        run("initdb", "--no-sync", "-U", "reeve", "--pwfile", "password", "pg").exits(0);
        box.shell("echo host all all all scram-sha-256 >pg/pg_hba.conf");
        start();
    }

    String url() {
        return "postgresql://reeve:hunter2@" + address + ":" + port + "/postgres";
    }

    void start() {
        server = run("postgres", "-D", "pg", "-k", "", "-h", address, "-p", Integer.toString(port));
        eventually(() -> assertThat(server.err()).contains("ready to accept connections"));
    }

    /** Stops it without a checkpoint, so that its next start recovers from the write-ahead log. */
    void crash() {
        TestBox.signal(server.id(), "QUIT");
        server.exitCode();
    }

    /** Signals all of its processes. */
    void signal(String signal) {
        TestBox.signal(server.id(), signal);
        ProcessHandle.of(server.id().pid())
                .orElseThrow()
                .descendants()
                .flatMap(child -> ProcessId.of((int) child.pid()).stream())
                .forEach(child -> TestBox.signal(child, signal));
    }

    private TestProcess run(String program, String... arguments) {
        return box.start(Stream.of(
                        box.user() == TestUser.ROOT ? TestUser.PLAIN_USER.prefix().stream() : Stream.<String>empty(),
                        Stream.of(programs.resolve(program).toString()),
                        Stream.of(arguments))
                .flatMap(words -> words)
                .toArray(String[]::new));
    }

    @Override
    public void close() {
        if (server.isAlive()) {
            crash();
        }
    }
}
