#!/bin/bash
# Makes ./root, an overlay of this machine whose only package source offers the servers NAME..., which record their
# starts in /started. Run it in a private mount namespace.
set -euo pipefail
umask 022

mkdir layers root
mount -t tmpfs none layers
mkdir layers/{upper,work}
mount -t overlay -o lowerdir=/,upperdir=layers/upper,workdir=layers/work none root
mount -t tmpfs none root/run
mount -t proc none root/proc
mount --rbind /dev root/dev
cd root

rm -rf etc/apt/sources.list.d/* etc/apt/apt.conf.d/* var/lib/apt/lists/* var/lib/man-db/auto-update
echo 'deb [trusted=yes] file:/servers ./' >etc/apt/sources.list
printf '#!/bin/sh\nexit 0 # allows every start\n' >usr/sbin/policy-rc.d
chmod 755 usr/sbin/policy-rc.d
touch started
mkdir servers
cd servers

for name in "$@"; do
  mkdir -p "$name"/{DEBIAN,etc/init.d,lib/systemd/system}
  printf '%s\n' "Package: $name" 'Version: 1' 'Architecture: all' 'Maintainer: none' 'Description: a server' >"$name/DEBIAN/control"
  printf '%s\n' '[Service]' 'ExecStart=/bin/true' '[Install]' 'WantedBy=multi-user.target' >"$name/lib/systemd/system/$name.service"
  printf '%s\n' '#!/bin/sh' '### BEGIN INIT INFO' "# Provides: $name" '# Default-Start: 2' '# Default-Stop: 0' \
    '### END INIT INFO' "echo $name >>/started" >"$name/etc/init.d/$name"
  # The calls that debhelper generates, after a pause that lasts while /pause exists.
  cat >"$name/DEBIAN/postinst" <<END
#!/bin/sh -e
while [ -e /pause ]; do touch /paused; sleep 0.05; done
if deb-systemd-helper --quiet was-enabled $name.service; then
  deb-systemd-helper enable $name.service
else
  deb-systemd-helper update-state $name.service
fi
update-rc.d $name defaults
invoke-rc.d $name start
END
  chmod 755 "$name"/{DEBIAN/postinst,etc/init.d/"$name"}
  dpkg-deb --build "$name" >/dev/null
done
dpkg-scanpackages . >Packages 2>/dev/null
