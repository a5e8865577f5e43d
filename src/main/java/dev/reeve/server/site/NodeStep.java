package dev.reeve.server.site;

import static java.nio.charset.StandardCharsets.UTF_8;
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
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.Site;
import dev.reeve.server.provisioning.RuntimeTarball;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** One step for one node, and through it for all below. */
final class NodeStep {
    private final SshTarget here;
    private final ReeveHome home;
    private final SshTarget machine;
    private final ParentServer parent;
    private final Site.Place node;
    private final SiteNodeReport.Step step;
    private final boolean force;
    private final Consumer<SiteNodeReport> reports;
    private final long began = CurrentProcess.monotonicMillis();

    NodeStep(
            SshTarget here,
            ReeveHome home,
            ParentServer parent,
            Site.Place node,
            SiteNodeReport.Step step,
            boolean force,
            Consumer<SiteNodeReport> reports) {
        this.force = force;
        this.here = here;
        this.home = home;
        this.machine = here.at(node.address());
        this.parent = parent;
        this.node = node;
        this.step = step;
        this.reports = reports;
    }

    void run() throws InterruptedException {
        boolean childrenWalked = false;
        try {
            if (step == SiteNodeReport.Step.DESTROY) {
                Optional<UnreachableReason> silence = UnreachableReason.of(machine);
                childrenWalked = silence.isEmpty();
                finish(SiteNodeReport.Result.OK, silence.isPresent() ? destroySilent(silence.get()) : destroy());
            } else {
                finish(SiteNodeReport.Result.OK, step == SiteNodeReport.Step.CREATE ? create() : verify());
                childrenWalked = true;
                walkChildren();
            }
        } catch (IOException | JacksonException failure) {
            finish(
                    SiteNodeReport.Result.FAILED,
                    failure instanceof IOException io
                            ? Errno.explain(io)
                            : "it answered with something other than JSON");
        }
        if (!childrenWalked) {
            skip(node.name(), node.below());
        }
    }

    private String create() throws IOException, InterruptedException {
        Optional<UnreachableReason> silence = UnreachableReason.of(machine);
        if (silence.filter(UnreachableReason::isAbsence).isPresent() && node.create() != null) {
            runOwn("create", node.create());
            silence = UnreachableReason.afterBoot(machine, this::note);
        }
        if (silence.isPresent()) {
            throw new IOException(silence.get().reason());
        }
        machine.install(new RuntimeTarball(home, here.build(), here.environment()), this::note);
        String spec = node.spec();
        if (spec != null && node.mode() == Site.Mode.PUSH) {
            note("pushing the spec " + spec);
            return summary(send(spec, "config", "--apply", "--json"));
        }
        return spec == null ? "ready" : pull();
    }

    private String pull() throws IOException, InterruptedException {
        List<ServerAddress> addresses = addresses();
        String token = parent.papersFor(node, addresses.getFirst()).token();
        HostCommand fetch = machine.withReeve(
                "read -r REEVE_TOKEN; export REEVE_TOKEN REEVE_SERVER=\"$1\"; exec reeve config --fetch --json --timeout 30s",
                addresses.stream().map(ServerAddress::toString).collect(joining(",")));
        return summary(narrated(fetch, new ByteArrayInputStream((token + "\n").getBytes(UTF_8))));
    }

    private static String summary(String json) {
        return Json.read(json, ChangeResult.class).summary();
    }

    private String verify() throws IOException, InterruptedException {
        if (node.spec() == null) {
            return machine.reeve("--version").text();
        }
        List<ServiceStatus> services = Json.read(
                        machine.reeve("config", "--json", "--status", node.spec())
                                .text(),
                        StatusReport.class)
                .services();
        List<String> troubles = services.stream()
                .filter(service ->
                        (service.state() != InstanceState.RUNNING && service.state() != InstanceState.COMPLETED)
                                || service.health() == Health.UNHEALTHY)
                .map(service -> service.name() + " is "
                        + Values.name(service.health() == Health.UNHEALTHY ? service.health() : service.state())
                        + (service.reason() == null ? "" : " (" + service.reason() + ")"))
                .toList();
        if (!troubles.isEmpty() || services.isEmpty()) {
            throw new IOException(services.isEmpty() ? "nothing of its spec is up" : String.join("; ", troubles));
        }
        return services.size() + " healthy";
    }

    /** A node outlives children that could not be destroyed, since it is the only way to them. */
    private String destroy() throws IOException, InterruptedException {
        if (!node.below().nodes().isEmpty()) {
            machine.install(new RuntimeTarball(home, here.build(), here.environment()), this::note);
        }
        if (!walkChildren()) {
            throw new IOException("it was left, because not all below it are gone");
        }
        if (node.spec() != null) {
            machine.shell(
                            "PATH=$PATH:$HOME/.local/bin; ! command -v reeve >/dev/null || exec reeve config --remove \"$1\"",
                            node.spec())
                    .text();
        }
        if (node.destroy() != null) {
            runOwn("destroy", node.destroy());
        }
        return node.destroy() == null ? "cleared" : "destroyed";
    }

    /** It may be gone already, or half made. Its own command knows best. */
    private String destroySilent(UnreachableReason silence) throws IOException, InterruptedException {
        if (node.destroy() == null || (!force && !silence.isAbsence())) {
            throw new IOException(silence.reason());
        }
        if (!force && !node.below().nodes().isEmpty()) {
            throw new IOException(silence.reason()
                    + "; it is the only way to its children, so it was left. If they are gone, add --force");
        }
        runOwn("destroy", node.destroy());
        return "destroyed; it did not answer";
    }

    /** Returns whether all went well there. Its operator ends, and stops its server, if this one goes away. */
    private boolean walkChildren() throws IOException, InterruptedException {
        if (node.below().nodes().isEmpty()) {
            return true;
        }
        machine.reeve("server", "init").text();
        for (String spec : step == SiteNodeReport.Step.VERIFY
                ? List.<String>of()
                : node.below().specs()) {
            try {
                send(spec, "server", "import");
            } catch (IOException failure) {
                forgiveOnTheWayOut(failure);
            }
        }
        AtomicBoolean failed = new AtomicBoolean();
        LineOutputStream news = new LineOutputStream(line -> {
            SiteNodeReport report = Json.read(line, SiteNodeReport.class);
            failed.compareAndSet(false, report.result() == SiteNodeReport.Result.FAILED);
            reports.accept(report.below(node.name()));
        });
        Pipe held = Pipe.open();
        try (Pipe.SinkChannel _ = held.sink();
                InputStream open = Channels.newInputStream(held.source())) {
            machine.reeve("site", "walk", "--force=" + force, Values.name(step))
                    .run(
                            new SequenceInputStream(
                                    new ByteArrayInputStream((Json.write(node.below()) + "\n").getBytes(UTF_8)), open),
                            news);
        }
        return !failed.get();
    }

    private String send(String spec, String... arguments) throws IOException, InterruptedException {
        Path parcel = parent.export(spec);
        try (InputStream input = Files.newInputStream(parcel)) {
            return narrated(machine.reeve(arguments), input);
        } finally {
            Files.delete(parcel);
        }
    }

    private void runOwn(String key, String script) throws IOException, InterruptedException {
        note("running its " + key + " command");
        ServerAddress server = addresses().getFirst();
        new UserCommand(key, script).run(here, node, server, papers(server), this::note);
    }

    private ParentServer.Papers papers(ServerAddress server) throws IOException, InterruptedException {
        try {
            if (node.spec() != null) {
                return parent.papersFor(node, server);
            }
        } catch (IOException failure) {
            forgiveOnTheWayOut(failure);
        }
        return new ParentServer.Papers("", "#cloud-config\n{}\n");
    }

    /** A spec that is gone from its server must not keep its nodes in being. */
    private void forgiveOnTheWayOut(IOException failure) throws IOException {
        if (step != SiteNodeReport.Step.DESTROY) {
            throw failure;
        }
        note("going on without a spec: " + Errno.explain(failure));
    }

    /** Reports each line of the command's stderr as a note, and returns the last line of its stdout. */
    private String narrated(HostCommand command, InputStream input) throws IOException, InterruptedException {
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
        stderr.raiseUnlessZero("reeve", code); // ssh, the shell and earlier versions print no error object
        return last;
    }

    private List<ServerAddress> addresses() throws IOException, InterruptedException {
        List<ServerAddress> addresses = parent.addressesFor(machine);
        if (addresses.isEmpty()) {
            throw new IOException("its parent has no address to give it; name one as 'server'");
        }
        return addresses;
    }

    private void skip(String path, Site below) {
        for (Site.Place child : below.nodes()) {
            reports.accept(new SiteNodeReport(
                    path + "/" + child.name(), step, SiteNodeReport.Result.SKIPPED, "its parent cannot be used", 0));
            skip(path + "/" + child.name(), child.below());
        }
    }

    private void note(String message) {
        reports.accept(new SiteNodeReport(node.name(), step, SiteNodeReport.Result.NOTE, message, 0));
    }

    private void finish(SiteNodeReport.Result result, String message) {
        reports.accept(new SiteNodeReport(
                node.name(), step, result, message, (CurrentProcess.monotonicMillis() - began) / 1000.0));
    }
}
