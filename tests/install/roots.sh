# shellcheck shell=bash
# Bare Debian systems in build-roots/. They need root, debootstrap and the network.
roots=$PWD/build-roots

# new_root SUITE NAME: makes $roots/NAME a copy of that release's base system.
new_root() {
	if [[ ! -d $roots/$1 ]]; then
		mkdir -p "$roots"
		debootstrap --variant=minbase "$1" "$roots/$1.partial" >/dev/null
		mv "$roots/$1.partial" "$roots/$1"
	fi
	rm -rf "${roots:?}/$2"
	cp -a "$roots/$1" "$roots/$2"
}

# in_root NAME: runs standard input there, as a script that installs packages with `add`.
in_root() {
	{
		cat <<-'END'
			export DEBIAN_FRONTEND=noninteractive
			add() { apt-get install -y -qq "$@" >/apt.log 2>&1 || { tail /apt.log && false; }; }
			apt-get update -qq
		END
		cat
	} >"$roots/$1/job"
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount --fork sh -c 'mount -t proc proc "$0/proc" &&
		exec chroot "$0" env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin bash -euo pipefail /job' "$roots/$1" </dev/null
}
