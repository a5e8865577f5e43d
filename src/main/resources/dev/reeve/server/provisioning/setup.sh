#!/bin/sh
# Installs or upgrades Reeve from this directory. Running daemons are restarted, and services keep running.
# usage: install [PREFIX]     /usr/local for root, and ~/.local for others
set -eu
umask 022
here=$(dirname "$(readlink -f "$0")")
id=${here##*/}
if [ "$(id -u)" = 0 ]; then
  prefix=${1:-/usr/local}
else
  prefix=${1:-$HOME/.local}
fi
case $prefix in
  -*) sed -n '2,3s/^# //p' "$0" >&2 && exit 2 ;;
esac
case $id in
  ???????????? | ????????????-*) ;;
  *) echo "reeve: $here must keep its name from the tarball, because that name identifies the build." >&2 && exit 1 ;;
esac
mkdir -p "$prefix/lib/reeve"
prefix=$(cd "$prefix" && pwd -P)
base=$prefix/lib/reeve

# Each build has its own directory, so an upgrade never removes a file that a running process uses.
copy_build() {
  if [ "$here" = "$base/dist/$id" ]; then
    # dpkg deletes its files during an upgrade, but these hard links survive.
    cp -alfT "$here" "$base/$id" 2>/dev/null && return
  fi
  if [ ! -d "$base/$id" ]; then
    rm -rf "$base/.draft"
    cp -RP --preserve=mode,timestamps "$here" "$base/.draft"
    chmod -R go-w,a+rX "$base/.draft"
    sync -f "$base/.draft"
    mv -T "$base/.draft" "$base/$id"
  fi
}

link() {
  mkdir -p "$prefix/bin"
  ln -sfn "$base/current/reeve" "$prefix/bin/reeve"
  [ ! -d "$prefix/share" ] || find "$prefix/share" -xtype l -lname "*/reeve/current/share/*" -delete
  (cd "$here" && find share -type f) | while read -r file; do
    mkdir -p "$prefix/${file%/*}"
    ln -sfn "$base/current/$file" "$prefix/$file"
  done
}

# Succeeds if any process is running a program from the directory $1.
is_used() {
  { find /proc/[0-9]*/exe -maxdepth 0 -printf '%l\n' || true; cat /proc/[0-9]*/cmdline | tr '\0' '\n'; } 2>/dev/null |
    DIRECTORY=$1/ awk 'index($0, ENVIRON["DIRECTORY"]) == 1 { found = 1 } END { exit !found }'
}

# The arguments are a systemctl command. Restarts only the units that run this installation.
restart_units() {
  for unit in $("$@" list-units --plain --no-legend --state=active 'reeve-*.service' | awk '{ print $1 }'); do
    case $("$@" show --value --property=ExecStart "$unit") in
      *"path=$base/current/"*) "$@" try-restart "$unit" || echo "reeve: $unit did not restart." >&2 ;;
    esac
  done
}

restart_all_units() {
  if [ -d /run/systemd/system ] && [ "$(id -u)" != 0 ]; then
    restart_units systemctl --user
  elif [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
    restart_units systemctl
    for manager in /run/user/*/systemd; do
      [ -S "$manager/private" ] || continue
      runtime=${manager%/*}
      restart_units setpriv --reuid "${runtime##*/}" --regid "$(stat -c %g "$runtime")" --clear-groups \
        env -i "PATH=$PATH" "XDG_RUNTIME_DIR=$runtime" systemctl --user
    done
  fi
}

# Restarts the caller's agent if it runs from this installation or from the unpacked tarball. Other users' agents are
# replaced when those users next make a change.
restart_own_agent() {
  agent=$(cd / && "$base/$id/reeve" agent status --json 2>/dev/null | sed -n 's/^{[^{]*"pid":\([0-9]*\).*/\1/p')
  case $(tr '\0' ' ' 2>/dev/null <"/proc/${agent:-none}/cmdline") in
    "$base/$id/"*) ;;
    "$base/"* | "$here/"*)
      (cd / && "$base/$id/reeve" agent start --if-running >/dev/null) || echo "reeve: the agent did not restart." >&2
      ;;
  esac
}

# Removes unused builds. Without /proc it cannot know which are unused, so it removes none.
prune() {
  for old in "$base"/????????????*; do
    if [ "$old" != "$base/$id" ] && [ -e /proc/self/exe ] && ! is_used "$old"; then
      rm -rf --one-file-system "$old"
    fi
  done
}

copy_build
previous=$(readlink "$base/current" || true)
ln -sfn "$id" "$base/current"
[ "$here" = "$base/dist/$id" ] || link
[ "${previous:-$id}" = "$id" ] || restart_all_units
! { is_used "$base" || is_used "$here"; } || restart_own_agent
prune
[ "$here" = "$base/dist/$id" ] || echo "Installed build $id as $prefix/bin/reeve"
