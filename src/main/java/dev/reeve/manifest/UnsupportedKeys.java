package dev.reeve.manifest;

import dev.reeve.base.value.Values;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Compose's keys that are not honoured. None is dropped in silence. */
final class UnsupportedKeys {
    private static final Map<String, String> REFUSED = table(Map.of(
            "blkio_config cpu_count cpu_percent cpu_period cpu_quota cpu_rt_period cpu_rt_runtime cpuset "
                    + "mem_swappiness memswap_limit oom_kill_disable",
            "This version of Reeve cannot enforce this limit, and does not run a service without it.",
            "cgroup_parent credential_spec device_cgroup_rules external_links gpus isolation models "
                    + "post_start pre_stop provider storage_opt use_api_socket",
            "This version of Reeve does not support this key, and the service would behave differently without it.",
            "volumes_from",
            "Name the volumes themselves under 'volumes'."));
    private static final Map<String, String> IGNORED =
            table(Map.of("annotations attach develop label_file", "it has no meaning for Reeve."));

    private static final Map<String, String> REFUSED_FOR_PROCESS = table(Map.of(
            "entrypoint",
            "A process has no image to take one from. Put the whole command in 'command'.",
            "cap_add cap_drop cgroup configs devices dns dns_opt dns_search domainname extra_hosts group_add hostname "
                    + "ipc links mac_address network_allow network_mode networks oom_score_adj pid platform privileged read_only "
                    + "security_opt shm_size sysctls tmpfs userns_mode uts volumes",
            "Reeve cannot honour this key for a process. To isolate one from its host, use 'sandbox'."));
    private static final Map<String, String> IGNORED_FOR_PROCESS = table(Map.of(
            "container_name expose labels pull_policy",
            "it has no meaning for a process.",
            "init",
            "Reeve always reaps a service's processes."));

    private static final Map<String, String> REFUSED_FOR_CONTAINER = table(Map.of(
            "config install sandbox shell stop_as_group use",
            "This is for a process, and the service has an image.",
            "bind_ip",
            "This is for a process. Write the address before each port, like 127.0.0.1:8080:80."));

    private UnsupportedKeys() {}

    static void checkService(YamlFields service, boolean isContainer) {
        REFUSED.forEach(service::refuse);
        IGNORED.forEach(service::ignore);
        (isContainer ? REFUSED_FOR_CONTAINER : REFUSED_FOR_PROCESS).forEach(service::refuse);
        if (!isContainer) {
            IGNORED_FOR_PROCESS.forEach(service::ignore);
        }
        List.of("extends", "gateway").forEach(service::field);
    }

    static void checkDeploy(YamlFields deploy) {
        if (!deploy.get("mode", Values::fold).equals(Optional.of("replicated"))) {
            deploy.refuse("mode", "Reeve has only 'replicated'.");
        }
        deploy.refuse("rollback_config", "A rollback goes by update_config.");
        deploy.refuse("restart_policy", "Use the service's own restart and backoff keys.");
        deploy.ignore("labels", "it has no meaning for Reeve.");
        deploy.ignore("endpoint_mode", "it has no meaning for Reeve.");
    }

    static void checkBuild(YamlFields build) {
        for (String key : "entitlements extra_hosts isolation privileged secrets ssh ulimits".split(" ", -1)) {
            build.refuse(
                    key, "Reeve does not pass this to Buildah. Build the image yourself, and use `reeve image load`.");
        }
        for (String key : "cache_from cache_to platforms provenance sbom tags".split(" ", -1)) {
            build.ignore(key, "Reeve builds one image, for this machine alone.");
        }
    }

    static void checkTop(YamlFields top) {
        top.ignore("version", "it is obsolete in Compose too.");
        top.ignore("models", "no service can use them in this version of Reeve.");

        top.field("include");
    }

    private static Map<String, String> table(Map<String, String> reasonsByKeys) {
        Map<String, String> reasons = new TreeMap<>();
        reasonsByKeys.forEach(
                (keys, reason) -> Arrays.stream(keys.split(" ", -1)).forEach(key -> reasons.put(key, reason)));
        return reasons;
    }
}
