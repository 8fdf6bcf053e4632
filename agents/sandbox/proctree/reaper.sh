# Arguments: the system, the mark, then folders to remove after a crash.
# Each line of input is "kill" or the process groups that are alive.
system=$1 mark=$2 groups=
shift 2
trap '' PIPE

marked() {
	if [ "$system" = linux ]; then
		grep -ls "^Max file locks.* $mark " /proc/[0-9]*/limits
	else
		ps -axEww -o pid= -o command= | awk -v mark="$mark" 'index($0, "BATON_STEP_" mark "=1") { print $1 }'
	fi
}

# A process may fork while it is being killed, so look until nothing new turns up.
sweep() {
	[ -z "$groups" ] || kill -s KILL -- $groups
	groups= seen=' ' fresh=1
	while [ -n "$fresh" ]; do
		fresh=
		for pid in $(marked); do
			pid=${pid#/proc/}
			pid=${pid%/limits}
			case $seen in *" $pid "*) continue ;; esac
			kill -s KILL "$pid" && fresh=1
			seen="$seen$pid "
		done
	done
}

while read -r line; do
	if [ "$line" = kill ]; then
		sweep
		echo
	else
		groups=$line
	fi
done
sweep
rm -rf -- "$@"
