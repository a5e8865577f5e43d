#!/usr/bin/env bash
# Makes this network namespace a home's router. It also needs a private mount namespace.
# The namespaces tv, laptop and guest are its devices, and far is the internet, which counts packets that bypass the gateway.
set -euo pipefail

mount -t tmpfs none /run
echo 1 | tee /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv4/conf/all/rp_filter /proc/sys/net/ipv6/conf/all/forwarding >/dev/null
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad

plug() {
  ip netns add "$1"
  ip link add "to-$1" up type veth peer name eth0 address "02:00:00:00:00:$2" netns "$1"
  ip -n "$1" -batch - <<END
link set lo up
link set eth0 up
address add $3.$2/24 dev eth0
address add $4::$2/64 dev eth0 nodad
route add default via $3.1
route add default via $4::1
END
}

ip link add lan up type bridge
ip address add 192.168.1.1/24 dev lan
ip address add fd01::1/64 dev lan
for device in tv:30 laptop:40 guest:50; do
  plug "${device%:*}" "${device#*:}" 192.168.1 fd01
  ip link set "to-${device%:*}" master lan
done

# A private subnet, as behind a provider's router. There is no NAT, so far sees each packet's real source.
plug far 20 10.99.0 fd99
ip address add 10.99.0.1/24 dev to-far
ip address add fd99::1/64 dev to-far
ip route add default via 10.99.0.20
ip route add default via fd99::20
ip -n far address add 203.0.113.7/32 dev lo
ip -n far address add 2001:db8::7/128 dev lo

# Only the router's resolver sends from port 5353.
ip netns exec far nft -f - <<END
table inet watch {
  counter direct {}
  chain in {
    type filter hook prerouting priority -400;
    ip saddr 192.168.1.0/24 ip saddr != 192.168.1.50 counter name direct
    ip6 saddr fd01::/64 ip6 saddr != fd01::50 counter name direct
    udp sport 5353 counter name direct
  }
}
END
