package dev.reeve.host.firewall;

/** Where the kernel filters packets. The names are those of iptables' built-in chains. */
public enum FilterHook {
    INPUT,
    FORWARD,
    OUTPUT
}
