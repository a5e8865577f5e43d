package dev.reeve.driver;

import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.Map;

/**
 * A temporary copy of an instance that runs one command.
 *
 * @param sharesData true to use the instance's data, and false for an empty directory that is removed afterwards
 */
public record OneOffRun(InstanceId id, ServiceSpec spec, Map<String, SecretValue> secrets, boolean sharesData) {}
