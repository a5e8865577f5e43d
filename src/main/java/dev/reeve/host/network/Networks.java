package dev.reeve.host.network;

import static java.util.stream.Collectors.toSet;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.MirroredJson;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.run.StoredRuns;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Subnet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The agent's networks. Each operation changes the {@link NetworkLayout}, and then has the host follow. */
public final class Networks {
    /** {@code members} are as {@code PROJECT/SERVICE}. */
    public record Info(
            String name, String driver, String subnet, String gateway, boolean internal, List<String> members) {}

    /** Where an instance is found: its addresses by network, and its published ports. */
    public record Whereabouts(Map<String, String> addresses, List<String> ports) {}

    private interface Change {
        void make(AddressAllocator allocator) throws IOException, InterruptedException;
    }

    private final UserNamespace userNamespace;
    private final MirroredJson<NetworkLayout> file;
    private final String prefix;
    private final SubnetAllocator subnets;
    private final LayoutApplier host;
    private final NameFiles nameFiles;
    private final ReadinessTracker readiness = new ReadinessTracker();
    private final ReadinessUpdater readinessUpdater;
    private final ReentrantLock changing = new ReentrantLock();

    /** The names of the runs that may have addresses which were lost with the layout and its copy. */
    private final Set<String> unrecorded = ConcurrentHashMap.newKeySet();

    private boolean hostHasNetworks;
    private volatile NetworkLayout layout;
    private HostNetworkState view;

    /** {@code agent} is six or more hexadecimal digits that no other agent of the machine has. */
    public Networks(UserNamespace userNamespace, String agent, String bootId, List<Subnet> pools) throws IOException {
        this.userNamespace = userNamespace;
        this.nameFiles = NameFiles.in(userNamespace.facilities().home());
        this.file = LayoutStore.in(userNamespace.facilities().home());
        this.prefix = prefixOf(agent);
        this.subnets = new SubnetAllocator(pools, prefix.hashCode());
        this.view = new HostNetworkState(userNamespace, prefix);
        NetworkLayout stored = LayoutStore.load(file)
                .orElse(new NetworkLayout(NetworkLayout.VERSION, bootId, 0, List.of(), List.of(), List.of(), null));
        this.layout = new NetworkLayout(
                NetworkLayout.VERSION,
                bootId,
                stored.serial(),
                stored.networks(),
                stored.members().stream()
                        .map(member -> stored.bootId().equals(bootId) ? member : member.running("", 0))
                        .toList(),
                stored.hostServices(),
                stored.overlay());
        this.host = new LayoutApplier(userNamespace, file, prefix, bootId, () -> layout, readiness);
        this.readinessUpdater = new ReadinessUpdater(readiness, host, () -> layout);
    }

    private static String prefixOf(String agent) {
        return "rv" + agent.substring(agent.length() - 6);
    }

    /** The pattern that matches that agent's bridges in a firewall's rules. */
    public static String bridgesOf(String agent) {
        return FirewallAccess.bridges(prefixOf(agent));
    }

    /** Adopts the helpers, and forgets what a crash left for runs or services that are no more. */
    public void recover(Function<String, Map<InstanceId, ServiceSpec>> instancesOf, Predicate<String> hasRun)
            throws IOException {
        Path state = userNamespace.facilities().home().state();
        List<InstanceId> onMachine = StoredRuns.instancesIn(state);
        boolean lost = Files.notExists(file.file())
                && (nameFiles.exist()
                        || !StoredRuns.instancesIn(state.resolve("helpers")).isEmpty());
        if (lost) {
            onMachine.stream().map(LaunchRecord::nameOf).filter(hasRun).forEach(unrecorded::add);
        }
        hostHasNetworks = lost || Files.exists(file.file());
        if (hostHasNetworks) {
            host.recover(layout);
            release(allocator -> layout.running().stream()
                    .filter(member -> !hasRun.test(member.name()))
                    .forEach(member -> allocator.end(member.name(), member.run())));
            layout.members().stream()
                    .map(NetworkMember::project)
                    .distinct()
                    .toList()
                    .forEach(project -> {
                        Map<InstanceId, ServiceSpec> kept = instancesOf.apply(project);
                        // An unmanaged service keeps its addresses and names.
                        if (onMachine.stream()
                                .filter(id -> id.project().equals(project))
                                .allMatch(kept::containsKey)) {
                            keepOnly(project, kept);
                        }
                    });
        }
    }

    /** Call once it has seen which instances are ready, or it would let connections go to the others. */
    public void mend() {
        if (hostHasNetworks && unrecorded.isEmpty()) {
            host.doubt();
        }
    }

    /** Gives a project's containers their addresses, so that each can be named before it runs. */
    public void reserve(String project, Map<InstanceId, ServiceSpec> instances)
            throws IOException, InterruptedException {
        List<Map.Entry<InstanceId, ServiceSpec>> members = instances.entrySet().stream()
                .filter(instance -> instance.getValue().inNetworks())
                .sorted(Comparator.comparing(
                        instance -> instance.getValue().requireContainer().networking().memberships().stream()
                                .allMatch(each -> each.address() == null)))
                .toList();
        if (members.isEmpty()
                && layout.members().stream()
                        .noneMatch(member -> member.project().equals(project))) {
            return;
        }
        change(allocator -> {
            allocator.setHostServices(project, instances.values());
            for (Map.Entry<InstanceId, ServiceSpec> member : members) {
                allocator.enrol(LaunchRecord.nameOf(member.getKey()), member.getKey(), member.getValue(), true);
            }
        });
        host.apply(true);
    }

    /** Null for a machine that is in no fleet. Never fails: what the host refuses is tried again, and shows as an alert. */
    public void setOverlay(@Nullable Overlay overlay) {
        if (!Objects.equals(overlay, layout.overlay())) {
            release(allocator -> allocator.setOverlay(overlay));
            if (!layout.networks().isEmpty()) {
                host.settle(false);
            }
        }
    }

    public boolean isInOverlay() {
        return layout.liveOverlay().isPresent();
    }

    /** Forgets the project's members that are not among these instances, and are not running. Idle ones get back what their specs say. */
    public void retain(String project, Map<InstanceId, ServiceSpec> instances) {
        if (!layout.networks().isEmpty()) {
            keepOnly(project, instances);
            host.settle(false);
        }
    }

    private void keepOnly(String project, Map<InstanceId, ServiceSpec> instances) {
        Set<String> wanted = instances.entrySet().stream()
                .filter(instance -> instance.getValue().inNetworks())
                .map(instance -> LaunchRecord.nameOf(instance.getKey()))
                .collect(toSet());
        release(allocator -> {
            allocator.setHostServices(project, instances.values());
            allocator.removeIdle(member -> member.project().equals(project) && !wanted.contains(member.name()));
        });
        restore(instances);
    }

    /** Undoes what was {@linkplain #reserve reserved} for a change that was refused, or that a crash kept from being stored. */
    private void restore(Map<InstanceId, ServiceSpec> instances) {
        try {
            change(allocator -> {
                for (Map.Entry<InstanceId, ServiceSpec> instance : instances.entrySet()) {
                    String name = LaunchRecord.nameOf(instance.getKey());
                    if (instance.getValue().inNetworks()
                            && allocator.isIdleWithOtherSpec(name, instance.getKey(), instance.getValue())) {
                        allocator.enrol(name, instance.getKey(), instance.getValue(), true);
                    }
                }
            });
        } catch (IOException toldByTheNextLaunch) {
            // A launch enrols its member again, and fails with this reason if it still holds.
        } catch (InterruptedException callerHasGone) {
            Thread.currentThread().interrupt();
        }
    }

    /** A one-off copy is not {@code listed}: it has no names, published ports or fixed addresses. */
    public NetworkAttachment attach(InstanceId id, ServiceSpec spec, LaunchRecord record, boolean listed)
            throws IOException, InterruptedException {
        String name = record.name();
        if (listed) {
            readiness.begin(name, record.run(), spec.healthCheck() != null);
        }
        change(allocator -> {
            allocator.endAny(name);
            allocator.enrol(name, id, spec, listed);
            allocator.begin(name, record.token());
        });
        NetworkReconciler.Result done = host.apply(false);
        if (done.failures().containsKey(name)) {
            throw new IOException(done.failures().get(name));
        }
        NetworkLayout now = layout;
        NetworkMember member = now.members().stream()
                .filter(each -> each.name().equals(name))
                .findFirst()
                .orElseThrow();
        Networking networking = spec.requireContainer().networking();
        boolean isGuest = spec.isMicrovm();
        RunResolver resolver = RunResolver.of(nameFiles.of(member), member, now, networking.dns(), isGuest);
        return NetworkAttachment.of(member, networking, now, prefix, done.holder(), resolver);
    }

    /** Never fails, so that a stop cannot: what is left is tried again, and shows as an alert. */
    public void detach(LaunchRecord note) {
        if (unrecorded.remove(note.name()) && unrecorded.isEmpty()) {
            host.settle(true);
        }
        if (layout.members().stream().anyMatch(member -> member.name().equals(note.name()))) {
            release(allocator -> allocator.end(note.name(), note.token()));
            host.settle(false);
        }
    }

    public ReadinessUpdater readiness() {
        return readinessUpdater;
    }

    public void forget(InstanceId id) {
        String name = LaunchRecord.nameOf(id);
        if (layout.members().stream().anyMatch(member -> member.name().equals(name))) {
            release(allocator -> {
                allocator.endAny(name);
                allocator.removeIdle(member -> member.name().equals(name));
            });
            host.settle(false);
        }
    }

    /** By which a process finds the project's containers. A plain user's are out of the host's reach. */
    public Map<String, String> variables(String project) {
        Map<String, String> variables = new HashMap<>();
        NetworkLayout now = layout;
        for (NetworkMember member : UserNamespace.isRootless() ? List.<NetworkMember>of() : now.members()) {
            if (member.project().equals(project)
                    && !member.service().isEmpty()
                    && member.name().endsWith(".1")) {
                now.towardsHost(member)
                        .ifPresent(lease -> variables.put(
                                "REEVE_ADDRESS_"
                                        + member.service()
                                                .toUpperCase(Locale.ROOT)
                                                .replaceAll("\\W", "_"),
                                lease.address()));
            }
        }
        return variables;
    }

    /** At which the host reaches it. */
    public Optional<String> addressOf(InstanceId id) {
        NetworkLayout now = layout;
        return now.members().stream()
                .filter(member -> member.name().equals(LaunchRecord.nameOf(id)))
                .findFirst()
                .flatMap(now::towardsHost)
                .map(NetworkMember.Lease::address);
    }

    /** By the names of runs. */
    public Map<String, Whereabouts> whereabouts() {
        NetworkLayout now = layout;
        Map<String, Whereabouts> all = new HashMap<>();
        for (NetworkMember member : now.members()) {
            Map<String, String> addresses = new LinkedHashMap<>();
            member.leases().forEach(lease -> addresses.put(lease.network(), lease.address()));
            List<String> ports = member.forwards().stream()
                    .filter(_ -> now.fromOutside(member).isPresent())
                    .map(forward -> forward.port().toString())
                    .toList();
            all.put(member.name(), new Whereabouts(addresses, ports));
        }
        return all;
    }

    /** What the host's own firewall keeps from each run, by its name. It may have to read the host's rules. */
    public Map<String, List<String>> firewallWarnings() {
        return host.firewall().warnings(layout);
    }

    /** Call when all services have been stopped for the agent to exit. */
    public void halt() throws InterruptedException {
        host.firewall().halt();
    }

    private String describeLoss() {
        return file.file()
                + " and its copy are lost, so the addresses of the containers that run are unknown. They are left"
                + " alone, and no container joins a network until all have been stopped, as by `reeve agent stop --stop-services`";
    }

    public Optional<String> alert() {
        if (!unrecorded.isEmpty()) {
            return Optional.of(describeLoss() + ".");
        }
        return host.trouble()
                .map(why ->
                        "The containers' networks are not as they should be: " + why + ". The agent goes on trying.")
                .or(host.firewall()::alert);
    }

    public List<Info> list() {
        NetworkLayout now = layout;
        return now.networks().stream()
                .map(network -> new Info(
                        network.name(),
                        network.hasBridge() ? "bridge" : "macvlan",
                        network.subnet().toString(),
                        network.gateway(),
                        network.spec().internal(),
                        now.members().stream()
                                .filter(member -> member.leaseIn(network.name()).isPresent())
                                .map(member -> member.project() + "/"
                                        + (member.service().isEmpty() ? "(one-off)" : member.service()))
                                .distinct()
                                .toList()))
                .toList();
    }

    /** One that stays without members, for projects to join as external. */
    public void create(NetworkSpec spec) throws IOException, InterruptedException {
        change(allocator -> allocator.keep(spec));
        host.apply(false);
    }

    public void remove(String name) throws IOException, InterruptedException {
        change(allocator -> {
            Info network = list().stream()
                    .filter(each -> each.name().equals(name))
                    .findFirst()
                    .orElseThrow(() -> new RefusedException(
                            ErrorCode.NOT_FOUND,
                            "There is no network " + Values.quote(name) + ". See `reeve network ls`."));
            if (!network.members().isEmpty()) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        "The network " + name + " is in use by " + Values.some(network.members())
                                + ". Bring that down first.");
            }
            allocator.removeNetwork(name);
        });
        host.apply(false);
    }

    /** Refused while a pass would take the links of unrecorded runs for leftovers. */
    private void change(Change change) throws IOException, InterruptedException {
        if (!unrecorded.isEmpty()) {
            throw new IOException(describeLoss());
        }
        make(change);
    }

    private void make(Change change) throws IOException, InterruptedException {
        changing.lock();
        try {
            view = view.isFresh() ? view : new HostNetworkState(userNamespace, prefix);
            AddressAllocator allocator = new AddressAllocator(layout, prefix, subnets, view);
            change.make(allocator);
            layout = allocator.result();
        } finally {
            changing.unlock();
        }
    }

    /** A change that only gives things up, and so asks the host nothing. */
    private void release(Consumer<AddressAllocator> change) {
        try {
            make(change::accept);
        } catch (IOException | InterruptedException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}
