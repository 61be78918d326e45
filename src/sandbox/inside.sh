# Runs in the sandbox with the job's command as $1, and the one that prints what to keep as $2.
# Standard input is a tar stream. Standard error carries our own three lines, then what is kept.
echo ready >&2
# If the machine runs out of memory, the kernel takes these processes first.
echo 1000 2>/dev/null >/proc/self/oom_score_adj
mkdir -p "$BOX/work" "$BOX/home" "$BOX/cache" && cd "$BOX" || exit
echo "sandbox:x:$(id -u):$(id -g)::$HOME:/bin/sh" >passwd
echo "sandbox:x:$(id -g):" >group
printf '127.0.0.1 localhost sandbox\n::1 localhost\n' >hosts
tar -xf - --warning=no-timestamp 2>&1 || exit

echo started >&2
exec 3>&2 2>/dev/null
(cd work && exec nice /bin/sh -c "$1") </dev/null 2>&1 3>&-
code=$?
# Whatever the command left running.
kill -s KILL -- -1
echo "ended $code $(stat -f -c '%a %S' /tmp)" >&3

[ -z "$2" ] || exec /bin/sh -c "$2" >&3
