package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.annotation.JsonValue;
import org.jspecify.annotations.Nullable;

/** What runs a service: a process on the host, a container or a microVM. */
public sealed interface RuntimeSpec {
    record HostProcess() implements RuntimeSpec {}

    /** The runtimes that run an image. */
    sealed interface FromImage extends RuntimeSpec {
        ContainerSpec container();
    }

    record Container(ContainerSpec container) implements FromImage {}

    record Microvm(ContainerSpec container) implements FromImage {}

    /** The value of the manifest's {@code runtime} key. Run records and the API use the same names. */
    default String name() {
        return switch (this) {
            case HostProcess _ -> ServiceSpec.PROCESS;
            case Container _ -> ServiceSpec.CONTAINER;
            case Microvm _ -> ServiceSpec.MICROVM;
        };
    }

    /** The same kind of runtime, with other settings. */
    default FromImage withContainer(ContainerSpec changed) {
        return switch (this) {
            case HostProcess _ -> throw new IllegalStateException("a host process has no container");
            case Container _ -> new Container(changed);
            case Microvm _ -> new Microvm(changed);
        };
    }

    /** The stored and wire form: the container's fields, with a {@code microvm} flag before {@code pin}. */
    @JsonPropertyOrder({"container", "microvm", "pin"})
    record Stored(
            @JsonUnwrapped @JsonIgnoreProperties("pin") ContainerSpec container,
            boolean microvm,
            @Nullable ImagePin pin) {}

    /** A host process is stored as null. */
    @JsonValue
    default @Nullable Stored toStored() {
        return switch (this) {
            case HostProcess _ -> null;
            case Container(ContainerSpec container) -> new Stored(container, false, container.pin());
            case Microvm(ContainerSpec container) -> new Stored(container, true, container.pin());
        };
    }

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    static RuntimeSpec fromStored(Stored form) {
        ContainerSpec container =
                form.container().withPin(form.pin(), form.container().entrypoint());
        return form.microvm() ? new Microvm(container) : new Container(container);
    }
}
