package dev.reeve.server.site;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.reeve.api.ChangeResult;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.StatusReport;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.HostCommand;
import dev.reeve.base.linux.LineOutputStream;
import dev.reeve.base.linux.StderrTail;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Health;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.settings.Site;
import dev.reeve.server.provisioning.RuntimeTarball;
import dev.reeve.server.site.SiteNodeReport.Result;
import dev.reeve.server.site.SiteNodeReport.Step;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** Runs one step for one node, and has that node run it for its children. */
record NodeStep(
        SiteOperator operator,
        ParentServer parent,
        Site.Machine node,
        SshTarget machine,
        Step step,
        Consumer<SiteNodeReport> reports) {

    void run() throws InterruptedException {
        long start = CurrentProcess.monotonicMillis();
        boolean childrenWalked = false;
        try {
            if (step == Step.DESTROY) {
                Optional<UnreachableReason> unreachable = UnreachableReason.of(machine);
                childrenWalked = unreachable.isEmpty();
                finish(start, Result.OK, unreachable.isPresent() ? destroyUnreachable(unreachable.get()) : destroy());
            } else {
                finish(start, Result.OK, step == Step.CREATE ? create() : verify());
                childrenWalked = true;
                walkChildren();
            }
        } catch (IOException failure) {
            finish(start, Result.FAILED, Errno.explain(failure));
        } catch (JacksonException malformed) {
            finish(start, Result.FAILED, "it answered with something other than JSON");
        }
        if (!childrenWalked) {
            skip(node.name(), node.below());
        }
    }

    private String create() throws IOException, InterruptedException {
        Optional<UnreachableReason> unreachable = UnreachableReason.of(machine);
        if (unreachable.filter(UnreachableReason::mayNotExist).isPresent() && node.create() != null) {
            runUserCommand("create", node.create());
            unreachable = UnreachableReason.afterBoot(machine, this::note);
        }
        if (unreachable.isPresent()) {
            throw new IOException(unreachable.get().reason());
        }
        installReeve();
        String spec = node.spec();
        if (spec != null && node.mode() == Site.Mode.PUSH) {
            note("pushing the spec " + spec);
            return summary(send(spec, "config", "--apply", "--json"));
        }
        return spec == null ? "ready" : pull();
    }

    private void installReeve() throws IOException, InterruptedException {
        machine.install(new RuntimeTarball(operator.home(), machine.build(), machine.environment()), this::note);
    }

    private String pull() throws IOException, InterruptedException {
        List<ServerAddress> addresses = addresses();
        String token = parent.bootstrapDataFor(node, addresses.getFirst()).token();
        HostCommand fetch = machine.withReeve(
                "read -r REEVE_TOKEN; export REEVE_TOKEN REEVE_SERVER=\"$1\"; exec reeve config --fetch --json --timeout 30s",
                addresses.stream().map(ServerAddress::toString).collect(joining(",")));
        return summary(runReporting(fetch, new ByteArrayInputStream((token + "\n").getBytes(UTF_8))));
    }

    private static String summary(String json) {
        return Json.read(json, ChangeResult.class).summary();
    }

    private String verify() throws IOException, InterruptedException {
        if (node.spec() == null) {
            return machine.reeve("--version").text();
        }
        String json = machine.reeve("config", "--json", "--status", node.spec()).text();
        List<ServiceStatus> services = Json.read(json, StatusReport.class).services();
        List<String> problems = services.stream()
                .filter(service ->
                        (service.state() != InstanceState.RUNNING && service.state() != InstanceState.COMPLETED)
                                || service.health() == Health.UNHEALTHY)
                .map(service -> service.name() + " is "
                        + Values.name(service.health() == Health.UNHEALTHY ? service.health() : service.state())
                        + (service.reason() == null ? "" : " (" + service.reason() + ")"))
                .toList();
        if (!problems.isEmpty() || services.isEmpty()) {
            throw new IOException(services.isEmpty() ? "no service of its spec is up" : String.join("; ", problems));
        }
        return services.size() + " healthy";
    }

    /** Keeps the node if a child could not be destroyed, because it is the only way to reach that child. */
    private String destroy() throws IOException, InterruptedException {
        if (!node.below().nodes().isEmpty()) {
            installReeve();
        }
        if (!walkChildren()) {
            throw new IOException("it was kept, because some of its children were not destroyed");
        }
        if (node.spec() != null) {
            String script =
                    "PATH=$PATH:$HOME/.local/bin; ! command -v reeve >/dev/null || exec reeve config --remove \"$1\"";
            machine.shell(script, node.spec()).text();
        }
        if (node.destroy() != null) {
            runUserCommand("destroy", node.destroy());
        }
        return node.destroy() == null ? "cleared" : "destroyed";
    }

    /** Destroys a node that does not answer. Its machine may be gone already, or only partly created. */
    private String destroyUnreachable(UnreachableReason unreachable) throws IOException, InterruptedException {
        if (node.destroy() == null || (!operator.force() && !unreachable.mayNotExist())) {
            throw new IOException(unreachable.reason());
        }
        if (!operator.force() && !node.below().nodes().isEmpty()) {
            throw new IOException(unreachable.reason()
                    + "; it is the only way to its children, so it was kept. If they are gone, add --force");
        }
        runUserCommand("destroy", node.destroy());
        return "destroyed; it did not answer";
    }

    /** Returns true if no child failed. The remote operator exits and stops its server if this one disconnects. */
    private boolean walkChildren() throws IOException, InterruptedException {
        if (node.below().nodes().isEmpty()) {
            return true;
        }
        machine.reeve("server", "init").text();
        for (String spec :
                step == Step.VERIFY ? List.<String>of() : node.below().specs()) {
            try {
                send(spec, "server", "import");
            } catch (IOException failure) {
                ignoreIfDestroying(failure);
            }
        }
        AtomicBoolean failed = new AtomicBoolean();
        LineOutputStream childReports = new LineOutputStream(line -> {
            SiteNodeReport report = Json.read(line, SiteNodeReport.class);
            failed.compareAndSet(false, report.result() == Result.FAILED);
            reports.accept(report.below(node.name()));
        });
        Pipe keepOpen = Pipe.open();
        try (Pipe.SinkChannel _ = keepOpen.sink();
                InputStream open = Channels.newInputStream(keepOpen.source())) {
            InputStream site = new ByteArrayInputStream((Json.write(node.below()) + "\n").getBytes(UTF_8));
            machine.reeve("site", "walk", "--force=" + operator.force(), Values.name(step))
                    .run(new SequenceInputStream(site, open), childReports);
        }
        return !failed.get();
    }

    private String send(String spec, String... arguments) throws IOException, InterruptedException {
        try (InputStream bundle = parent.export(spec)) {
            return runReporting(machine.reeve(arguments), bundle);
        }
    }

    /** Runs the user's script that creates or destroys the machine. A background process may keep only its stderr open. */
    private void runUserCommand(String key, String script) throws IOException, InterruptedException {
        note("running its " + key + " command");
        ServerAddress server = addresses().getFirst();
        ParentServer.BootstrapData bootstrap = bootstrapData(server);
        String token = bootstrap.token();
        Path userData = Files.writeString(Files.createTempFile("reeve-user-data-", ""), bootstrap.userData());
        Map<String, String> environment = new HashMap<>(operator.here().environment());
        environment.put("REEVE_NODE", node.name());
        environment.put("REEVE_ADDRESS", node.address());
        environment.put("REEVE_SPEC", requireNonNullElse(node.spec(), ""));
        environment.put("REEVE_SERVER", server.toString());
        environment.put("REEVE_TOKEN", token);
        environment.put("REEVE_USER_DATA", userData.toString());
        OutputStream stderr =
                new LineOutputStream(line -> note(token.isEmpty() ? line : line.replace(token, "[token]")));
        try {
            List<String> command = List.of("/bin/sh", "-c", "exec >&2\n" + script);
            int code = new HostCommand(command, environment, operator.here().directory())
                    .run(InputStream.nullInputStream(), OutputStream.nullOutputStream(), stderr);
            if (code != 0) {
                throw new IOException("its " + key + " command exited with code " + code);
            }
        } finally {
            Files.deleteIfExists(userData);
        }
    }

    private ParentServer.BootstrapData bootstrapData(ServerAddress server) throws IOException, InterruptedException {
        try {
            if (node.spec() != null) {
                return parent.bootstrapDataFor(node, server);
            }
        } catch (IOException failure) {
            ignoreIfDestroying(failure);
        }
        return new ParentServer.BootstrapData("", "#cloud-config\n{}\n");
    }

    /** Rethrows the failure except when destroying, since a deleted spec must not prevent that. */
    private void ignoreIfDestroying(IOException failure) throws IOException {
        if (step != Step.DESTROY) {
            throw failure;
        }
        note("continuing without a spec: " + Errno.explain(failure));
    }

    /** Reports each line of the command's stderr as a note, and returns the last line of its stdout. */
    private String runReporting(HostCommand command, InputStream input) throws IOException, InterruptedException {
        ByteArrayOutputStream stdout = new ByteArrayOutputStream();
        StderrTail stderr = new StderrTail();
        int code = command.run(input, stdout, new LineOutputStream(line -> {
            note(line);
            stderr.writeBytes((line + "\n").getBytes(UTF_8));
        }));
        String last = stdout.toString(UTF_8).lines().reduce("", (_, next) -> next);
        String error = code != 0 && last.startsWith("{")
                ? Json.read(last, JsonNode.class).path("message").asString("")
                : "";
        if (!error.isEmpty()) {
            throw new IOException(error.lines().map(String::strip).collect(joining(" ")));
        }
        stderr.throwIfFailed("reeve", code); // ssh, the shell and earlier versions print no error object
        return last;
    }

    private List<ServerAddress> addresses() throws IOException, InterruptedException {
        List<ServerAddress> addresses = parent.addressesFor(machine);
        if (addresses.isEmpty()) {
            throw new IOException("cannot find an address of its parent; set one with the 'server' key");
        }
        return addresses;
    }

    private void skip(String path, Site below) {
        for (Site.Machine child : below.nodes()) {
            reports.accept(new SiteNodeReport(
                    path + "/" + child.name(), step, Result.SKIPPED, "its parent cannot be used", 0));
            skip(path + "/" + child.name(), child.below());
        }
    }

    private void note(String message) {
        reports.accept(new SiteNodeReport(node.name(), step, Result.NOTE, message, 0));
    }

    private void finish(long startMillis, Result result, String message) {
        reports.accept(new SiteNodeReport(
                node.name(), step, result, message, (CurrentProcess.monotonicMillis() - startMillis) / 1000.0));
    }
}
