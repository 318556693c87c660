# shellcheck shell=bash
# Read by bash before each step. act runs all jobs on one machine with one token; GitHub gives each job its own.
unset BASH_ENV

if [[ ! -e $RIG_STORE/started-$GITHUB_JOB ]]; then
  touch "$RIG_STORE/started-$GITHUB_JOB"
  rm -rf /tmp/gh-aw "$HOME"
  mkdir -p "$HOME"
fi

for rig_name in $(compgen -e); do
  if [[ ${!rig_name} == *rig-placeholder-token* ]]; then
    export "$rig_name=${!rig_name//rig-placeholder-token/$(<"$RIG_STORE/token-$GITHUB_JOB")}"
  fi
done
unset rig_name
