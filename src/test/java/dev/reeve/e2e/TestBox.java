package dev.reeve.e2e;

import static dev.reeve.testing.TestMachine.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.api.AgentInfo;
import dev.reeve.api.rest.AgentClient;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileLocks;
import dev.reeve.base.linux.ProcessEntry;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Signal;
import dev.reeve.testing.TestFiles;
import dev.reeve.testing.TestMachine;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * The machine as one test sees it: a project directory, a {@code REEVE_HOME}, a user and optional namespaces. Closing
 * it stops everything, and fails the test if anything is left behind.
 */
public final class TestBox extends TestMachine<TestProcess> implements AutoCloseable {
    final List<String> prefix = new ArrayList<>();
    Path launcher = Checkout.launcher();

    private final Path base;
    private final TestUser user;
    private final List<TestProcess> jobs = new ArrayList<>();
    private Path home;
    private int namespacePid;

    public TestBox(TestUser user) {
        assumeTrue(
                user == TestUser.PLAIN_USER || TestUser.testsRunAsRoot(),
                "needs root; run the tests as root to include it");
        Path base = Checkout.scratchDirectory();
        super(base);
        this.base = base;
        this.user = user;
        TestFiles.write(base.resolve("output/.keep"), "");
        environment.putAll(
                Map.of("PATH", "/usr/sbin:/usr/bin:/sbin:/bin", "HOME", directory.toString(), "LANG", "C.UTF-8"));
        environment.put("REEVE_SYSTEMD", "no"); // keeps the agent's cgroups below the tests' cgroup
        environment.put("REEVE_JAVA_HOME", System.getProperty("java.home"));
        if (user == TestUser.ROOT) {
            environment.put("REEVE_SANITIZE", "1");
        }
        String owner = user.prefix().isEmpty() ? "" : "-o " + TestUser.NOBODY;
        new TestProcess(
                        List.of("sh", "-c", "install -d -m 755 " + owner + " shop homes"),
                        base,
                        environment,
                        base.resolve("output"))
                .exits(0);
        home("home");
    }

    /** Renames the home. Call it before the home is first used. */
    void home(String name) {
        home = base.resolve("homes").resolve(name);
        environment.put("REEVE_HOME", home.toString());
    }

    TestUser user() {
        return user;
    }

    /** Returns the PID of the process that keeps the test's namespaces alive. */
    int namespacePid() {
        return namespacePid;
    }

    @Override
    public Path home() {
        return home;
    }

    /** Starts a command as the test's user. */
    public TestProcess start(String... command) {
        List<String> words = new ArrayList<>(prefix);
        words.addAll(user.prefix());
        words.addAll(List.of(command));
        return startAsTester(words);
    }

    TestProcess startAsTester(List<String> command) {
        TestProcess job = new TestProcess(command, directory, environment, base.resolve("output"));
        jobs.add(job);
        return job;
    }

    @Override
    public TestProcess startReeve(String arguments) {
        return start(Stream.concat(Stream.of(program()), Pattern.compile(" ").splitAsStream(arguments))
                .toArray(String[]::new));
    }

    /** Skips the checkout's launcher, which lists every source file for each command. Scripts still use it. */
    private String program() {
        boolean isCheckout = launcher.equals(Checkout.root().resolve("reeve"));
        return (isCheckout ? Checkout.client(environment.containsKey("REEVE_SANITIZE")) : launcher).toString();
    }

    /** Runs a script, which must succeed, with the launcher as {@code $0}. */
    TestProcess shell(String script) {
        return start("bash", "-c", script, launcher.toString()).exits(0);
    }

    /** Runs a script in a service, which must succeed, and returns its output. */
    String execIn(String service, String script) {
        return start(program(), "exec", service, "--", "sh", "-ec", script)
                .exits(0)
                .out();
    }

    /** Writes {@code agent.yaml}, before the agent's first start. */
    void writeSettings(String text) {
        start("sh", "-ec", "mkdir -p \"$REEVE_HOME/etc\"; printf %s \"$0\" >\"$REEVE_HOME/etc/agent.yaml\"", text)
                .exits(0);
    }

    List<JsonNode> audit() {
        return TestFiles.read(home.resolve("log/audit.log"))
                .lines()
                .map(line -> Json.read(line, JsonNode.class))
                .toList();
    }

    ProcessId process(String name) {
        return ProcessId.of(service(name).get("pid").asInt()).orElseThrow();
    }

    /** Waits for a service to write a PID to the file, and returns that process. */
    ProcessId processIn(String file) {
        eventually(() -> assertThat(read(file)).endsWith("\n"));
        return ProcessId.of(Integer.parseInt(read(file).strip())).orElseThrow();
    }

    ProcessId shim(String name) {
        return ProcessId.of((int) ProcessHandle.of(process(name).pid())
                        .flatMap(ProcessHandle::parent)
                        .orElseThrow()
                        .pid())
                .orElseThrow();
    }

    /**
     * Returns the agent's process. It asks over the socket to save a JVM, and uses the command if the agent does not
     * answer.
     */
    ProcessId agent() {
        int pid;
        try {
            pid = (int) agentInfo().pid();
        } catch (IOException | InterruptedException unreachable) {
            pid = startReeve("agent status --json")
                    .awaitExit()
                    .json()
                    .get("pid")
                    .asInt();
        }
        return ProcessId.of(pid).orElseThrow();
    }

    /** Stops the running agent and its keeper, and leaves services running. It saves the JVM of {@code agent stop}. */
    void stopAgent() {
        ProcessId agent = agent();
        Optional<ProcessId> keeper = keeper();
        signal(agent, "TERM");
        eventually(() ->
                assertThat(Stream.concat(Stream.of(agent), keeper.stream())).noneMatch(ProcessId::isAlive));
    }

    void restartAgent() {
        stopAgent();
        reeve("agent start");
    }

    private AgentClient agentClient() {
        return new AgentClient(home.resolve("run/agent.sock"));
    }

    private AgentInfo agentInfo() throws IOException, InterruptedException {
        return Json.read(agentClient().health(Duration.ofSeconds(5)), AgentInfo.class);
    }

    void inMountNamespace(String script) {
        inNamespaces(List.of("--mount"), script);
    }

    /**
     * Runs all later commands in new namespaces. {@code kinds} are options of {@code unshare}, and {@code script} sets
     * them up.
     */
    void inNamespaces(List<String> kinds, String script) {
        List<String> unshare = new ArrayList<>(List.of("unshare"));
        unshare.addAll(kinds);
        unshare.addAll(List.of("sh", "-ec", script + "; echo ready; exec sleep 7200"));
        TestProcess keeper = startAsTester(unshare);
        eventually(() -> assertThat(keeper.out()).as(keeper.err()).contains("ready"));
        namespacePid = keeper.id().pid();
        prefix.addAll(List.of("nsenter", "--target", Integer.toString(namespacePid), "--wdns=" + directory));
        prefix.addAll(kinds);
    }

    static void signal(ProcessId process, String signal) {
        try {
            process.signal(Signal.parse(signal).number());
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /**
     * Kills a process. For an agent it also kills the keeper, so the agent stays down until the next command. See
     * {@link #crashAgent}.
     */
    static void kill(ProcessId process) {
        Optional<ProcessId> keeper = ProcessEntry.read(process.pid())
                .map(ProcessEntry::parent)
                .filter(parent ->
                        TestFiles.read(Path.of("/proc/" + parent + "/comm")).equals("reeve-keeper\n"))
                .flatMap(ProcessId::of);
        keeper.ifPresent(parent -> signal(parent, "STOP")); // if it died first, the agent would start another
        signal(process, "KILL");
        eventually(() -> assertThat(process.isAlive()).isFalse());
        keeper.ifPresent(TestBox::kill);
    }

    /** Kills only the agent, and returns the one that its keeper starts. It runs no command in between. */
    ProcessId crashAgent() {
        ProcessId old = agent();
        signal(old, "KILL");
        return awaitAgentAfter(old);
    }

    ProcessId awaitAgentAfter(ProcessId old) {
        Path pidFile = home.resolve("run/agent.pid");
        eventually(() -> assertThat(TestFiles.read(pidFile).strip()).isNotIn("", Integer.toString(old.pid())));
        return agent();
    }

    Optional<ProcessId> keeper() {
        try {
            return FileLocks.holder(home.resolve("state/agent.keeper.lock")).stream()
                    .boxed()
                    .findFirst()
                    .flatMap(ProcessId::of);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Kills the commands that are still running, except the one that keeps the namespaces. */
    void killCommands() {
        jobs.stream().filter(job -> job.pid() != namespacePid).forEach(TestProcess::kill);
    }

    @Override
    public void close() throws IOException {
        try {
            String cgroups = halt();
            jobs.forEach(TestProcess::kill);
            eventually(() -> assertThat(leftovers())
                    .map(process -> TestFiles.read(Path.of("/proc/" + process.pid() + "/cmdline")))
                    .as("processes left behind")
                    .isEmpty());
            if (cgroups != null) {
                assertThat(Path.of(cgroups)).doesNotExist();
            }
            assertThat(TestFiles.read(home.resolve("log/agent.log")))
                    .as("the agent's log")
                    .doesNotContain("\tat ");
            assertThat(Checkout.findings()).as("sanitizer findings").isEmpty();
        } finally {
            jobs.forEach(TestProcess::kill);
            leftovers().forEach(process -> signal(process, "KILL"));
            Checkout.delete(base);
        }
    }

    /**
     * Stops the agent and its services, over the socket if possible. Returns the agent's cgroup directory, or null if
     * unknown.
     */
    private String halt() {
        try {
            AgentInfo info = agentInfo();
            Optional<ProcessId> agent = ProcessId.of((int) info.pid());
            agentClient().halt();
            eventually(() -> assertThat(agent.filter(ProcessId::isAlive)).isEmpty());
            return info.cgroups();
        } catch (IOException | InterruptedException unreachable) {
            // The command starts an agent to stop the services, so skip it in a home that never had one.
            shell(
                    "if [ -z \"$REEVE_HOME\" ] || compgen -G \"$REEVE_HOME/state/agent.*\"; then \"$0\" agent stop --stop-services; fi");
            return null;
        }
    }

    /**
     * Returns the processes that have their working directory or an open file here. Only this test can have started
     * them.
     */
    private List<ProcessId> leftovers() throws IOException {
        return ProcessEntry.all().stream()
                .map(ProcessEntry::id)
                .filter(process -> process.pid() != ProcessHandle.current().pid() && usesTestFiles(process))
                .toList();
    }

    private boolean usesTestFiles(ProcessId process) {
        Path proc = Path.of("/proc/" + process.pid());
        try {
            if (!Files.readSymbolicLink(proc.resolve("cwd")).startsWith(base)
                    && !TestFiles.read(proc.resolve("cmdline")).contains("reeve")) {
                return false;
            }
            for (Path link : Stream.concat(
                            Stream.of(proc.resolve("cwd")), Directories.list(proc.resolve("fd")).stream())
                    .toList()) {
                if (Files.readSymbolicLink(link).startsWith(base)) {
                    return true;
                }
            }
        } catch (IOException goneOrAnotherUsers) {
            // The process has exited, or belongs to another user.
        }
        return false;
    }
}
