package dev.reeve.manifest;

import dev.reeve.manifest.spec.Values;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Compose's keys, and those reserved for Reeve, that are not honoured. None is dropped in silence. */
final class UnsupportedKeys {
    private static final String CONTAINERS = "This version of Reeve runs processes only, and never runs a container's "
            + "service on the host. For a process, remove this key and give a command.";

    private static final Map<String, String> REFUSED = table(Map.of(
            "image build",
            CONTAINERS,
            "entrypoint",
            "A process has no image to take one from. Put the whole command in 'command'.",
            "cap_add cap_drop cgroup cgroup_parent credential_spec device_cgroup_rules devices dns dns_opt dns_search "
                    + "domainname external_links extra_hosts gpus group_add hostname ipc isolation links "
                    + "mac_address network_mode networks pid platform privileged read_only security_opt shm_size "
                    + "storage_opt sysctls tmpfs use_api_socket userns_mode uts volumes volumes_from",
            "Reeve cannot honour this key for a process. To fence one off from its host, use 'sandbox'.",
            "blkio_config cpu_count cpu_percent cpu_period cpu_quota cpu_rt_period cpu_rt_runtime cpuset "
                    + "mem_reservation mem_swappiness memswap_limit oom_kill_disable oom_score_adj",
            "This version of Reeve cannot enforce this limit, and does not run a service without it.",
            "configs extends gateway models placement post_start pre_stop provider",
            "This version of Reeve does not support this key, and the service would behave differently without it."));

    private static final Map<String, String> IGNORED = table(Map.of(
            "annotations attach container_name develop expose label_file labels pull_policy",
            "it has no meaning for a process.",
            "init",
            "Reeve always reaps a service's processes.",
            "stdin_open",
            "nothing can attach to a service's input."));

    private UnsupportedKeys() {}

    static void checkService(Fields service) {
        REFUSED.forEach(service::refuse);
        IGNORED.forEach(service::ignore);
        service.field("runtime")
                .filter(runtime -> runtime.as(text -> Values.keyword(text, List.of("process", "container", "microvm")))
                        .filter(name -> !name.equals("process"))
                        .isPresent())
                .ifPresent(runtime -> runtime.error(CONTAINERS));
    }

    static void checkDeploy(Fields deploy) {
        for (String key : List.of("mode", "placement", "rollback_config")) {
            deploy.refuse(key, "This version of Reeve honours only replicas, resources and update_config here.");
        }
        deploy.refuse("restart_policy", "Use the service's own restart and backoff keys.");
        deploy.ignore("labels", "it has no meaning for a process.");
        deploy.ignore("endpoint_mode", "it has no meaning for a process.");
    }

    static void checkTop(Fields top) {
        top.ignore("version", "it is obsolete in Compose too.");
        for (String key : List.of("configs", "models", "networks", "volumes")) {
            top.ignore(key, "no service can use them in this version of Reeve.");
        }
        top.refuse("include", "This version of Reeve does not support this key. Pass several files with -f.");
        top.refuse("routes", "This version of Reeve does not support this key.");
    }

    private static Map<String, String> table(Map<String, String> reasonsByKeys) {
        Map<String, String> reasons = new TreeMap<>();
        reasonsByKeys.forEach(
                (keys, reason) -> Arrays.stream(keys.split(" ", -1)).forEach(key -> reasons.put(key, reason)));
        return reasons;
    }
}
