package dev.reeve.firewall;

/** Where the kernel filters packets. The names are those of iptables' built-in chains. */
public enum Hook {
    INPUT,
    FORWARD,
    OUTPUT
}
