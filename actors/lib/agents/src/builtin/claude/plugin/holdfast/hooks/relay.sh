#!/bin/sh
# The PermissionRequest hook. It hands the request to the mod and prints the mod's decision, if one comes.
# Its argument is Holdfast's state folder. `relays.js` is the other side. Printing nothing leaves the dialog as it is.
# `hooks.json` checks that this file is still there, as a shell that cannot open it exits with 2, which means "block".

exec 2>/dev/null
folder=$1/links/${CLAUDE_PID:-none}
[ -d "$folder" ] || exit 0

base=$folder/$$
umask 077
# A relay that was killed may have left a decision under the same pid.
rm -f "$base".*
trap 'rm -f "$base".*' EXIT
trap 'exit 0' HUP INT TERM
cat >"$base.new" || exit 0

# A subagent's dialog shows only after this hook has ended. The tool's own input may have a key of the same name.
if sed 's/"tool_input":.*//' "$base.new" | grep -q '"agent_id":'; then
  mv "$base.new" "$base.json" && trap - EXIT
  exit 0
fi

mkfifo "$base.fifo" || exit 0
exec 3<>"$base.fifo"
mv "$base.new" "$base.json" || exit 0

# Ends the wait if the mod does not claim the request, if the folder goes, or if Claude Code is killed.
{
  sleep 3
  while [ -e "$base.call" ] && kill -0 "$CLAUDE_PID" && kill -0 $$; do sleep 1; done
  echo >&3
} </dev/null >/dev/null &
watchdog=$!

read -r _ <&3
kill "$watchdog"
cat "$base.reply"
exit 0
