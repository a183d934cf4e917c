# Runs on the remote host, and ends what the other session of this SSH connection began. $1 is the grace in seconds.
# It is sent as one line in single quotes: so statements end in ";", and it has no single quote, "!" or backslash.

# OpenSSH has a process for each connection. The children of any other server may be other people's.
case $(ps -o comm= -p $PPID) in *sshd*) ;; *) exit 1;; esac;
grace=$1;
leaders=$(pgrep -P $PPID);

# If the command's shell has died, what it left is known by its environment. A process that is older than this
# connection came from another with the same port, and one whose session has a living leader is a daemon.
for file in $(grep -lsxzF "SSH_CONNECTION=${SSH_CONNECTION:?}" /proc/[0-9]*/environ); do
	folder=${file%/*};
	set -- $(ps -o sid= -o etimes= -p ${folder##*/}) $(ps -o etimes= -p $PPID);
	if [ $# = 3 ] && [ $1 -gt 1 ] && [ $2 -le $3 ]; then
		[ -d /proc/$1 ] || leaders="$leaders $1";
	fi;
done;

sessions=;
for leader in $leaders; do
	[ $leader = $$ ] || sessions=${sessions:+$sessions,}$leader;
done;
[ -n "$sessions" ] || exit 0;

pkill -TERM -s $sessions;
while [ $grace -gt 0 ] && pgrep -s $sessions; do
	sleep 1;
	grace=$((grace - 1));
done;
pkill -KILL -s $sessions;
exit 0
