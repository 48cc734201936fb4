#!/usr/bin/env bash
# own_machine.sh FOLDER HOST root|user|offline-user COMMAND...
#
# Runs a command as if on another machine: in private namespaces, with that host name, and with FOLDER/etc laid over
# /etc. What root writes to /etc lands in FOLDER/etc. The user has the id 1000 and owns HOME. An offline user also has
# a network of their own, with only loopback. It needs root.
set -euo pipefail

if [[ ${1-} != --inside ]]; then
    PATH=$PATH:/usr/sbin:/sbin exec unshare --mount --uts "$BASH" "$0" --inside "$@"
fi
folder=$2 host=$3 who=$4
shift 4
hostname "$host"
# The user may not be able to reach the checkout where it is.
checkout=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$folder/checkout" "$folder/work"
chmod 755 "$folder"
mount --bind --read-only "$checkout" "$folder/checkout"
set -- "${@//"$checkout"/$folder/checkout}"

if [[ $who == root ]]; then
    mount -t overlay overlay -o "lowerdir=/etc,upperdir=$folder/etc,workdir=$folder/work" /etc
    umask 077
    exec "$@"
fi
mount -t overlay overlay -o "lowerdir=$folder/etc:/etc" /etc
chown -R 1000:1000 "$HOME"
set -- setpriv --reuid=1000 --regid=1000 --clear-groups env "$@"
[[ $who == offline-user ]] || exec "$@"
PD_TEST_IS_OFFLINE=1 exec unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
