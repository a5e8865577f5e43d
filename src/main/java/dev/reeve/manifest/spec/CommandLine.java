package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import java.util.List;
import java.util.Optional;

/** What to run: a script for the shell, or a program with its arguments. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
@JsonSubTypes({
    @JsonSubTypes.Type(value = CommandLine.Shell.class, name = "shell"),
    @JsonSubTypes.Type(value = CommandLine.Exec.class, name = "exec")
})
public sealed interface CommandLine {
    /** The vector for {@code execvp}. */
    List<String> arguments();

    /** The program that it runs; empty if only the shell can tell. */
    Optional<String> program();

    record Exec(List<String> arguments) implements CommandLine {
        @Override
        public Optional<String> program() {
            return arguments.stream().findFirst();
        }
    }

    record Shell(String script) implements CommandLine {
        @Override
        public List<String> arguments() {
            return List.of("/bin/sh", "-c", ShellScript.endingInExec(script));
        }

        @Override
        public Optional<String> program() {
            return ShellScript.onlyProgram(script);
        }
    }
}
