# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Tests of a remote oracle (--oracle).

# Starts an sshd on loopback, in a mount namespace that hides the repository and the directory src. Sets `ssh` to the
# client command, and `oracle` to the value for --oracle.
_start_sshd() {
  unshare -rm true || { echo "skipped: no user namespaces"; exit 77; }
  local server port
  server=$(unpack "$(dpkg --print-architecture)" openssh-server)
  port=$(/usr/bin/python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
  mkdir -p remote/tmp src
  cp -r "$examples"/. src
  cp "$(command -v clreduce-oracle)" remote
  for key in host user; do ssh-keygen -q -t ed25519 -N '' -f remote/$key; done
  echo "remoteuser:*:1000:1000::$PWD/remote:/bin/sh" >remote/passwd
  LD_LIBRARY_PATH=$(echo "$server"/usr/lib/*-gnu) unshare -rm sh -c 'mount --bind remote/passwd /etc/passwd &&
    mount -t tmpfs none src && mount -t tmpfs none "$0" && exec unshare --map-user=1000 --map-group=1000 "$@"' "$root" \
    "$server/usr/sbin/sshd" -De -f /dev/null -h "$PWD/remote/host" -o "ListenAddress 127.0.0.1:$port" -o StrictModes=no \
    -o PidFile=none -o "AuthorizedKeysFile $PWD/remote/user.pub" -o "SetEnv TMPDIR=$PWD/remote/tmp" 2>sshd.log &
  server_pid=$!
  ssh="ssh -T -F none -p $port -i $PWD/remote/user -o BatchMode=yes -o LogLevel=ERROR -o KexAlgorithms=curve25519-sha256"
  ssh+=" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null remoteuser@127.0.0.1"
  oracle="$ssh ./clreduce-oracle"
  for _ in {1..100}; do ! grep -q listening sshd.log || break; sleep 0.1; done
}

# Waits up to 10 s for the remote processes to exit and their temporary files to be removed.
_expect_remote_cleanup() {
  for _ in {1..100}; do
    [ -n "$(ls remote/tmp; find /proc/[0-9]*/exe -lname "$PWD/remote/*" 2>/dev/null)" ] || return 0
    sleep 0.1
  done
  false
}

all_commands_work_through_ssh() {
  _start_sshd
  expect_exit_status 1 sh -c "$ssh test -e $PWD/src/include"
  expect_exit_status 0 clreduce devices --oracle "echo Welcome; $oracle"
  grep -q ' pocl ' log
  grade_arguments=(src/colour_grade.cl -I src/include -DTILE=16 -DBINS=64 --device pocl --oracle "$oracle")
  expect_exit_status 0 clreduce fix "${grade_arguments[@]}" -o out
  expect_max_tokens 15 out
  grep -q 'repro.c fails the same way' out/report/report.md
  [ -s out/workaround.patch ]
  expect_no_match '127.0.0.1|remoteuser' out
  expect_exit_status 1 clreduce recheck out --oracle "$oracle"
  grep -q '^still fails' log
  expect_exit_status 0 clreduce batch src/hash_table_fence.cl src/layers.cl --device oclgrind --oracle "$oracle" -o results --no-report
  [ "$(get_json_value results/summary.json 'len(j["bugs"])')" = 1 ]
  expect_exit_status 0 clreduce check src/peak_stats.sim --device pocl --oracle "$oracle"
  grep -q 'kind: wrong' log
  expect_exit_status 0 clreduce check src/layers.cl --command 'echo "in $HOME of $USER" >&2; kill -SEGV $$ # {}' --match 'of remoteuser' --oracle "$oracle"
  _expect_remote_cleanup
}

reduction_result_is_unchanged_by_twenty_disconnects() {
  _start_sshd
  arguments=(src/hash_table_fence.cl --device oclgrind --no-report -j 2)
  expect_exit_status 0 clreduce "${arguments[@]}" -o baseline
  # Each connection is closed after the number of bytes on the next line of `byte_limits`.
  write_executable disconnecting_oracle <<END
#!/bin/bash
bytes=\$(head -1 byte_limits)
sed -i 1d byte_limits
[ -n "\$bytes" ] || exec $oracle
exec $oracle > >(stdbuf -o0 head -c "\$bytes"; kill -KILL \$\$)
END
  for run in 0 1 2 3 4; do
    seq $((1000 + run * 731)) 2500 $((9000 + run * 731)) >byte_limits
    expect_exit_status 0 clreduce "${arguments[@]}" --oracle ./disconnecting_oracle -o out$run
    [ ! -s byte_limits ]
    cmp baseline/reduced.cl out$run/reduced.cl
  done
  _expect_remote_cleanup
}

lost_connection_interrupts_batch_and_batch_resumes() {
  mkdir -p remote/tmp
  cp "$(command -v clreduce-oracle)" remote
  cp "$examples/hash_table_fence.cl" k.cl
  # The second connection simulates a machine with different drivers.
  write_executable oracle_command <<'END'
#!/bin/bash
export TMPDIR=$PWD/remote/tmp
mkdir once 2>/dev/null || OCL_ICD_VENDORS=other.so exec remote/clreduce-oracle
exec remote/clreduce-oracle > >(stdbuf -o0 head -c 30000)
END
  expect_exit_status 3 clreduce batch k.cl --device oclgrind --oracle ./oracle_command -o results --no-report
  grep -q 'work so far is saved' log
  [ "$(get_json_value results/summary.json 'j["status"]')" = interrupted ]
  _expect_remote_cleanup
  expect_exit_status 0 clreduce batch k.cl --device oclgrind --oracle remote/clreduce-oracle -o results --no-report
  expect_max_tokens 12 results/cases/*
}

invalid_oracle_command_is_reported_with_cause() {
  expect_oracle_error() { expect_exit_status 3 clreduce devices --oracle "$1" && grep -q "$2" log; }
  expect_oracle_error 'exit 7' 'exited with status 7'
  expect_oracle_error 'echo clreduce-oracle speaks 0.0.1 0; cat' 'of version 0.0.1'
  expect_oracle_error 'clreduce-oracle | sed -u "s/$/\r/"' 'line endings'
  expect_oracle_error 'clreduce-oracle </dev/null' 'standard input'
  expect_oracle_error yes 'starts no clreduce-oracle'
  expect_oracle_error 'script -qec clreduce-oracle /dev/null >&2' 'no terminal'
  expect_exit_status 2 clreduce "$examples/layers.cl" --script /bin/true --oracle clreduce-oracle
  expect_exit_status 2 clreduce fix --oracle clreduce-oracle -- true
}

oracle_works_without_icd_loader() {
  unshare -rm true || { echo "skipped: no user namespaces"; exit 77; }
  loader=$(/sbin/ldconfig -p | sed -n 's/.*libOpenCL.so.1 .*=> //p' | xargs realpath)
  write_executable oracle_command <<END
#!/bin/sh
exec unshare -rm sh -c 'for loader; do mount --bind /dev/null "\$loader"; done; exec clreduce-oracle' sh ${loader//$'\n'/ }
END
  expect_exit_status 0 clreduce "$examples/hash_table_fence.cl" --device oclgrind --oracle ./oracle_command -o out
  expect_max_tokens 12 out
  grep -q '| OpenCL loader | none' out/report/report.md
}
