#!/usr/bin/env bash
# Makes the archive of what a release stored, for e2e/stored_test.go:
#   e2e/testdata/make-stored.sh PROGRAM ARCHIVE
# It must run as root, since it gives the machine and the folder names that say nothing of where it ran.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
  exec unshare --uts --mount "$0" --inside "$(realpath "$1")" "$(realpath "$2")"
fi
ldfpg=$2
archive=$3
hostname origin-machine
mount -t tmpfs tmpfs /mnt
mkdir /mnt/origin-folder
cd /mnt/origin-folder

short=(--set '*.train_steps=10' --set '*.width=16' --residues 1-6 --stride 40 --samples 8)
"$ldfpg" demo --out results "${short[@]}"
"$ldfpg" artifacts name tuned:sample my-model

cat >scan.yaml <<'SPEC'
steps:
  a:
    uses: exec
    with: {command: [sh, -c, 'echo "{\"loss\": $LDFPG_PARAM_X}" > $LDFPG_OUT/metrics.json']}
outputs: {best.json: a/metrics.json}
sweep: {grid: {a.params.x: [3, 1, 2]}, objective: a.loss, early_stopping: {step: a, rungs: 2}}
SPEC
"$ldfpg" run scan.yaml --out best

cat >killed.yaml <<'SPEC'
extends: results/pipeline.yaml
steps:
  encoder: {with: {train_steps: 600, batch: 2, checkpoint_seconds: 0.05}}
SPEC
checkpoints() { find .ldfpg/store/checkpoints -type f | wc -l; }
before=$(checkpoints)
"$ldfpg" run killed.yaml --out later &
until (($(checkpoints) > before + 1)); do sleep 0.01; done
kill -KILL $!
wait $! || true

# The test puts the example back, and the server makes new keys.
rm -r results/example .ldfpg/server/keys.pem
tar --create --owner=0 --group=0 --numeric-owner . | zstd -19 --long >"$archive"
