package dev.reeve.fleet;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.AgentInfo;
import dev.reeve.api.Dependencies;
import dev.reeve.api.FleetRecords;
import dev.reeve.api.ProjectInfo;
import dev.reeve.api.Scrape;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.Status;
import dev.reeve.daemon.Build;
import dev.reeve.fleet.ledger.Allocation;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Moment;
import dev.reeve.manifest.ProjectName;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Values;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Roster;
import io.prometheus.metrics.model.snapshots.Labels;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The questions about a fleet's projects. */
record Sights(Services services, Operator who) {
    private static final Moment STARTED = Hub.now();
    private static final int MAX_DAMAGE_ALERTS = 20;

    private record Overview(List<Sight> projects, List<String> damage) {}

    private record Survey(
            List<Sight> projects, List<FleetRecords.NodeInfo> nodes, Map<Labels, Integer> links, long seq) {}

    List<ProjectInfo> projects() throws IOException, InterruptedException {
        return services.hub().read((ledger, _) -> of(ledger, null)).stream()
                .map(sight ->
                        ProjectInfo.of(sight.scene().project(), sight.scene().goals(), sight.views()))
                .toList();
    }

    Status status(@Nullable String project) throws IOException, InterruptedException {
        Overview overview = services.hub().read((ledger, _) -> new Overview(of(ledger, project), ledger.damage()));
        List<Sight> sights = overview.projects();
        Set<String> nodes = new TreeSet<>();
        sights.forEach(sight -> nodes.addAll(heardNodes(sight)));
        Reach.Answers<Status> answers = services.reach().ask(nodes, new Ask.Statuses(project), who, Status.class);
        List<String> alerts = new ArrayList<>(answers.failures().values());
        answers.given().forEach((node, status) -> status.alerts().forEach(alert -> alerts.add(node + ": " + alert)));
        sights.stream()
                .flatMap(sight -> sight.silent().stream())
                .distinct()
                .sorted()
                .forEach(node -> alerts.add("The node " + node + " is out of contact."));
        alerts.addAll(faults(overview));
        AgentInfo server = new AgentInfo(
                "ok",
                ProcessHandle.current().pid(),
                Build.version(),
                Build.current().id(),
                "",
                "",
                true,
                Hub.now().since(STARTED).toSeconds(),
                null);
        Map<String, ServiceStatus> measured = byAllocation(answers);
        return new Status(
                server,
                sights.stream()
                        .flatMap(sight -> describe(sight, sight.views(), measured).stream())
                        .toList(),
                alerts);
    }

    private static List<String> faults(Overview overview) {
        List<String> faults = new ArrayList<>();
        overview.projects()
                .forEach(sight -> sight.fault()
                        .ifPresent(fault -> faults.add(fault + " Its instances stay as they are. `reeve down -p "
                                + sight.scene().project() + "` removes them, and keeps their volumes.")));
        overview.damage().stream()
                .filter(damage -> faults.stream().noneMatch(fault -> fault.contains(damage)))
                .limit(MAX_DAMAGE_ALERTS)
                .forEach(faults::add);
        return faults;
    }

    /** With {@code measure}, the nodes are asked for what only they know. */
    List<ServiceStatus> describe(Sight sight, List<InstanceView> views, boolean measure) throws InterruptedException {
        Set<String> nodes = measure && !views.isEmpty() ? heardNodes(sight) : Set.of();
        return describe(
                sight,
                views,
                byAllocation(services.reach()
                        .ask(nodes, new Ask.Statuses(sight.scene().project()), who, Status.class)));
    }

    private static List<ServiceStatus> describe(
            Sight sight, List<InstanceView> views, Map<String, ServiceStatus> measured) {
        Moment now = Hub.now();
        Map<String, String> runtimes = new HashMap<>();
        sight.scene()
                .goals()
                .forEach(goal -> runtimes.put(goal.spec().name(), goal.spec().runtime()));
        return views.stream()
                .map(view -> {
                    String node = sight.nodes().get(view.id());
                    String runtime = runtimes.getOrDefault(view.id().name(), ServiceSpec.PROCESS);
                    return ServiceStatus.of(
                                    sight.honest(view),
                                    now,
                                    Optional.empty(),
                                    sight.warnings(view.id()),
                                    runtime,
                                    null,
                                    null)
                            .on(node, node == null ? null : measured.get(Allocation.key(view.id(), node)));
                })
                .toList();
    }

    private static Map<String, ServiceStatus> byAllocation(Reach.Answers<Status> answers) {
        Map<String, ServiceStatus> measured = new HashMap<>();
        answers.given()
                .forEach((node, status) -> status.services()
                        .forEach(service -> measured.put(Allocation.key(service.id(), node), service)));
        return measured;
    }

    private static Set<String> heardNodes(Sight sight) {
        return sight.nodes().values().stream()
                .filter(node -> !sight.silent().contains(node))
                .collect(toSet());
    }

    List<Dependencies> dependencies(@Nullable String project) throws IOException, InterruptedException {
        return services.hub()
                .read((ledger, _) -> Dependencies.of(
                        (project == null ? ledger.goals.all() : ledger.goals.under(ProjectName.check(project) + "/"))
                                .stream()));
    }

    List<String> resolutions(String project) throws IOException, InterruptedException {
        return services.hub()
                .read((ledger, _) -> ledger.goals.under(project + "/").stream()
                        .filter(goal -> goal.desire() != Goal.Desire.REMOVED)
                        .flatMap(goal -> FleetSpecs.resolution(goal.spec()).stream())
                        .distinct()
                        .toList());
    }

    String metrics() throws IOException, InterruptedException {
        Survey survey = services.hub()
                .read((ledger, _) -> new Survey(
                        of(ledger, null),
                        Nodes.describe(ledger),
                        links(ledger),
                        ledger.draft().head().seq()));
        Scrape scrape = new Scrape();
        scrape.instances(survey.projects().stream()
                .flatMap(sight -> describe(sight, sight.views(), Map.of()).stream())
                .toList());
        Map<Labels, Long> states = new HashMap<>();
        for (FleetRecords.NodeState state : FleetRecords.NodeState.values()) {
            states.put(
                    Labels.of("state", Values.name(state)),
                    survey.nodes().stream()
                            .filter(node -> node.state() == state)
                            .count());
        }
        scrape.gauge("fleet_nodes", "Nodes in each state.", states);
        scrape.gauge(
                "node_allocated_bytes",
                "Memory that is allocated on a node.",
                byNode(survey, FleetRecords.NodeInfo::allocatedBytes));
        scrape.gauge(
                "node_allocatable_bytes",
                "Memory that may be.",
                byNode(survey, FleetRecords.NodeInfo::allocatableBytes));
        scrape.gauge("overlay_link_up", "1 if a peer answers a node over the overlay.", survey.links());
        scrape.counter(
                "fleet_transactions",
                "The place of the latest change in the fleet's log.",
                Map.of(Labels.EMPTY, survey.seq()));
        return scrape.text();
    }

    private static Map<Labels, Long> byNode(Survey survey, Function<FleetRecords.NodeInfo, Long> measure) {
        return survey.nodes().stream()
                .filter(node -> node.state() != FleetRecords.NodeState.PENDING)
                .collect(Collectors.toMap(node -> Labels.of("node", node.name()), measure));
    }

    /** As told by the nodes that are in contact. */
    private static Map<Labels, Integer> links(Ledger ledger) {
        Map<Labels, Integer> links = new HashMap<>();
        for (Roster roster : ledger.rosters.all()) {
            for (Roster.Peer node : roster.peers()) {
                ledger.contacts
                        .find(node.node())
                        .filter(_ -> ledger.isHeard(node.node()))
                        .ifPresent(contact -> roster.peers().stream()
                                .filter(peer -> !peer.equals(node))
                                .forEach(peer -> links.put(
                                        Labels.of("node", node.node(), "peer", peer.node()),
                                        contact.facts().unreachable().contains(peer.node()) ? 0 : 1)));
            }
        }
        return links;
    }

    private static List<Sight> of(Ledger ledger, @Nullable String project) {
        return (project == null ? ledger.projects() : List.of(ProjectName.check(project)))
                .stream().map(name -> Sight.of(ledger, name)).toList();
    }
}
