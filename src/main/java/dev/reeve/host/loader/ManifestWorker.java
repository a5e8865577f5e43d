package dev.reeve.host.loader;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.HostCommand;
import dev.reeve.base.linux.StderrTail;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.text.Problem;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.module.SimpleModule;

/** A separate JVM that answers one {@link ManifestQuery} on its standard streams. Running out of memory ends only it. */
public final class ManifestWorker {
    /** Allows one worker at a time, so that only one large manifest is in memory. */
    private static final Semaphore WORKER_SLOT = new Semaphore(1, true);

    /** The agent makes several copies of a project while it plans and stores it. */
    private static final int HEAP_BYTES_PER_JSON_BYTE = 12;

    /** The exit codes of ExitOnOutOfMemoryError and of the kernel's OOM killer. */
    private static final List<Integer> OUT_OF_MEMORY = List.of(3, 128 + 9);

    /** The only mapper that writes the values of secrets. Its output goes only through the worker's pipes. */
    private static final ObjectMapper MAPPER = Json.with(new SimpleModule()
            .addSerializer(SecretValue.class, new ValueSerializer<>() {
                @Override
                public void serialize(SecretValue value, JsonGenerator output, SerializationContext context) {
                    output.writeString(value.revealInBase64());
                }
            })
            .addDeserializer(SecretValue.class, new ValueDeserializer<>() {
                @Override
                public SecretValue deserialize(JsonParser input, DeserializationContext context) {
                    return SecretValue.ofBase64(input.getString());
                }
            }));

    private record Job(ManifestQuery query, Path catalog, long maxReplyBytes) {}

    /** One component is set: the answer, the manifest's problems, an invalid argument, or another failure. */
    private record Reply(
            ManifestQuery.@Nullable Answer answer,
            @Nullable List<Problem> problems,
            @Nullable String invalid,
            @Nullable String failure) {}

    private ManifestWorker() {}

    static ManifestQuery.Answer ask(ManifestQuery query, Path catalog) throws IOException, InterruptedException {
        Job job = new Job(query, catalog, Runtime.getRuntime().maxMemory() / HEAP_BYTES_PER_JSON_BYTE);
        Reply reply;
        WORKER_SLOT.acquire();
        try {
            reply = run(job);
        } finally {
            WORKER_SLOT.release();
        }
        if (reply.problems() != null) {
            throw new InvalidManifestException(reply.problems());
        }
        if (reply.invalid() != null) {
            throw new InvalidValueException(reply.invalid());
        }
        if (reply.failure() != null) {
            throw new IOException(reply.failure());
        }
        return requireNonNull(reply.answer());
    }

    private static Reply run(Job job) throws IOException, InterruptedException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        StderrTail stderr = new StderrTail();
        int code = new HostCommand(
                        BuildDirectory.current().java(List.of(), ManifestWorker.class.getName(), List.of()),
                        Map.of("LC_ALL", "C.UTF-8"),
                        Path.of("/"))
                .run(new ByteArrayInputStream(MAPPER.writeValueAsBytes(job)), output, stderr);
        if (OUT_OF_MEMORY.contains(code)) {
            throw new IOException("this machine has too little memory to read the manifest. Split the project");
        }
        stderr.throwIfFailed("the manifest's reader", code);
        return MAPPER.readValue(output.toByteArray(), Reply.class);
    }

    public static void main(String[] arguments) throws IOException {
        Files.writeString(Path.of("/proc/self/oom_score_adj"), "1000", UTF_8); // the kernel kills this before a service
        Job job = MAPPER.readValue(System.in, Job.class);
        byte[] reply = MAPPER.writeValueAsBytes(reply(job));
        if (reply.length > job.maxReplyBytes()) {
            String failure = "the resolved project takes " + new ByteSize(reply.length >> 20 << 20)
                    + ", more than the agent has room for on this machine. Split the project";
            reply = MAPPER.writeValueAsBytes(new Reply(null, null, null, failure));
        }
        System.out.write(reply);
        System.out.flush();
    }

    private static Reply reply(Job job) {
        try {
            return new Reply(job.query().answer(new LocalHost(job::catalog)), null, null, null);
        } catch (InvalidManifestException invalid) {
            return new Reply(null, invalid.problems(), null, null);
        } catch (InvalidValueException invalid) {
            return new Reply(null, null, invalid.getMessage(), null);
        } catch (UncheckedIOException failure) {
            return new Reply(null, null, null, Errno.explain(requireNonNull(failure.getCause())));
        }
    }
}
