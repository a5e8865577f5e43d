package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ShellWords;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.ProcessSpec;
import java.util.List;
import java.util.Optional;

/** Reads the options that only a process on the host has. */
final class HostProcessReader {
    private HostProcessReader() {}

    static ProcessSpec read(YamlFields service, ProcessSpec process, DeclaredKeys declaration) {
        CommandLine command = process.command();
        if (!service.get("shell", Values::bool).orElse(true) && command instanceof CommandLine.Shell) {
            command = declaration
                    .note("command", service.get("command", HostProcessReader::split))
                    .orElse(command);
        }
        return process.onHost(
                command, flag(service, "stdin_open", declaration), flag(service, "stop_as_group", declaration));
    }

    private static CommandLine split(String text) {
        List<String> words = ShellWords.splitPosix(text);
        if (words.isEmpty() || words.getFirst().isBlank()) {
            throw new InvalidValueException("The command is empty.");
        }
        return new CommandLine.Exec(words);
    }

    private static boolean flag(YamlFields service, String key, DeclaredKeys declaration) {
        Optional<Boolean> set = service.get(key, Values::bool).filter(value -> value);
        return declaration.note(key, set).isPresent();
    }
}
