package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.DURATION;
import static dev.reeve.manifest.schema.ValueType.text;
import static dev.reeve.manifest.schema.ValueType.unparsed;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Signal;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Runtimes;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlField;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The keys that say how a service's program runs, on the host or from an image. */
public final class ProcessKeys {
    private static final Duration DEFAULT_GRACE_PERIOD = Duration.ofSeconds(10);
    private static final List<String> INHERITED = List.of("PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ");
    private static final CommandLine NO_COMMAND = new CommandLine.Exec(List.of());

    static final KeySet<ServiceSpec> STARTING = new KeySet<>("service");
    public static final Key<CommandLine> COMMAND = STARTING.key("command", unparsed(Commands.SCHEMA))
            .doc("What to run. For a process, a string is passed to /bin/sh -c, and a list is run directly.")
            .resolvedBy(ProcessKeys::command)
            .restarts()
            .printsEvenIfEmpty(ProcessKeys::printCommand);
    static final Key<Boolean> SHELL = STARTING.key("shell", BOOLEAN)
            .doc("Whether a string command runs through /bin/sh, or is only split into arguments. Default: true.")
            .onlyFor(Runtimes.PROCESS)
            .partOfAnotherKey()
            .notPrinted();
    public static final Key<String> WORKING_DIR = STARTING.key("working_dir", text(ProcessKeys::parseDirectory))
            .doc("The directory that the service runs in. Default for a process: the manifest's directory.")
            .resolvedBy((written, service) -> service.usesImage()
                    ? written
                    : written.or(() -> Optional.of(service.sources().directory().toString())))
            .restarts()
            .prints(spec -> spec.process().workingDir().isEmpty()
                    ? null
                    : spec.process().workingDir());
    static final Key<String> USER = STARTING.key("user", text(ProcessKeys::parseUser))
            .doc("USER[:GROUP], by name or number.")
            .onlyIf(user -> !user.isEmpty())
            .restarts()
            .prints(spec -> spec.process().user());

    static {
        STARTING.including(EnvironmentKeys.KEYS, ServiceSpec::process);
    }

    static final Key<Boolean> TTY = STARTING.key("tty", BOOLEAN)
            .doc("Gives the service a terminal, so that it does not buffer its output.")
            .restarts()
            .prints(spec -> spec.process().tty());
    public static final Key<String> BIND_IP = STARTING.key("bind_ip", text(ProcessKeys::parseBindAddress))
            .doc("The one address that the service listens on.")
            .onlyFor(Runtimes.process(
                    "This key is for a process. Write the address before each port, like 127.0.0.1:8080:80."))
            .restarts()
            .prints(ServiceSpec::bindIp);

    static final KeySet<ServiceSpec> STOPPING = new KeySet<>("service");
    static final Key<Signal> STOP_SIGNAL = STOPPING.key("stop_signal", text(Signal::parse))
            .doc("The signal that asks the service to stop. Default: SIGTERM.")
            .restarts()
            .prints(spec -> spec.usesImage() && !spec.declared().containsKey("stop_signal")
                    ? null
                    : spec.process().stopSignal());
    static final Key<Duration> STOP_GRACE_PERIOD = STOPPING.key("stop_grace_period", DURATION)
            .doc("How long the service has to stop before it is killed. Default: 10s.")
            .restarts()
            .prints(spec -> spec.process().stopGracePeriod());

    static final KeySet<ServiceSpec> OPTIONS = new KeySet<>("service");
    static final Key<Boolean> STDIN_OPEN = OPTIONS.key("stdin_open", BOOLEAN)
            .doc("Keeps the service's standard input open.")
            // Released versions record "false" for a container, but not for a process.
            .resolvedBy((written, service) -> written.filter(open -> open || service.usesImage()))
            .restarts()
            .printsIfTrue(spec -> spec.usesImage()
                    ? spec.requireContainer().openInput()
                    : spec.process().keepsInputOpen());
    static final Key<Boolean> STOP_AS_GROUP = OPTIONS.key("stop_as_group", BOOLEAN)
            .doc("Sends the stop signal to the whole process group. Default: false.")
            .onlyFor(Runtimes.PROCESS)
            .onlyIf(on -> on)
            .restarts()
            .printsIfTrue(spec -> spec.process().stopAsGroup());

    private ProcessKeys() {}

    /** For a service with an image, the command stays empty until the image is known. So does a default directory. */
    public static ProcessSpec read(Section service, Map<String, String> callerEnvironment) {
        boolean onHost = !service.usesImage();
        Map<String, String> inherited = new TreeMap<>(onHost ? callerEnvironment : Map.of());
        inherited.keySet().retainAll(INHERITED);
        EnvironmentKeys.Environment environment = service.value(EnvironmentKeys.ENVIRONMENT);
        return new ProcessSpec(
                onHost ? service.get(COMMAND).orElse(NO_COMMAND) : NO_COMMAND,
                environment.values(),
                environment.unset(),
                inherited,
                service.get(WORKING_DIR).orElse(""),
                service.orNull(USER),
                service.isTrue(TTY),
                service.value(UlimitKeys.ULIMITS),
                service.get(STOP_SIGNAL).orElse(Signal.TERM),
                service.get(STOP_GRACE_PERIOD).orElse(DEFAULT_GRACE_PERIOD),
                LoggingKeys.read(service),
                onHost ? service.isTrue(STDIN_OPEN) : null,
                onHost && service.isTrue(STOP_AS_GROUP));
    }

    private static Optional<CommandLine> command(Optional<YamlField> written, Section service) {
        if (service.usesImage()) {
            return written.flatMap(field -> Commands.ARGUMENTS.read(field, service));
        }
        boolean useShell = service.get(SHELL).orElse(true);
        return written.flatMap(field -> Commands.programOrScript(field)
                .map(command -> !useShell && command instanceof CommandLine.Shell
                        ? field.as(Commands::withoutShell).orElse(command)
                        : command));
    }

    private static @Nullable Object printCommand(ServiceSpec spec) {
        if (spec.usesImage()) {
            return spec.requireContainer().command();
        }
        CommandLine command = spec.process().command();
        return command instanceof CommandLine.Shell(String script) ? script : command.arguments();
    }

    private static String parseDirectory(String text, Section service) {
        if (service.usesImage()) {
            return text.equals("/") ? text : Mount.path(text);
        }
        return service.sources().resolve(text).toString();
    }

    private static String parseUser(String text, Section service) {
        String user = text.strip();
        Values.require(user.matches("([^:\\s]+(:[^:\\s]+)?)?"), text, "is neither USER nor USER:GROUP.");
        if (service.selected() && !service.usesImage() && !user.isEmpty()) {
            service.sources().host().checkUser(user).ifPresent(reason -> {
                throw new InvalidValueException(reason);
            });
        }
        return user;
    }

    private static String parseBindAddress(String text) {
        String address = Port.address(text);
        boolean wildcard = InetAddress.ofLiteral(address).isAnyLocalAddress();
        Values.require(!wildcard, text, "means every address. Name one, or leave bind_ip out.");
        return address;
    }
}
