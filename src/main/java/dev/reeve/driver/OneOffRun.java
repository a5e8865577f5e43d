package dev.reeve.driver;

import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.Map;

/** A temporary copy of an instance for one command. Unless it {@code sharesData}, its data is a scratch directory. */
public record OneOffRun(InstanceId id, ServiceSpec spec, Map<String, SecretValue> secrets, boolean sharesData) {}
