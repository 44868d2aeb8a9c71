#!/usr/bin/env bash
# Runs any ldfpg command to its end, through time limits and pre-emptions:
#   sbatch ldfpg.sbatch fit topology.pdb run*.xtc --out results
#   sbatch --gpus=1 ldfpg.sbatch worker
#SBATCH --job-name=ldfpg
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -u

# The store must outlive the node. The home need not, and its database is better off a shared file system.
export LDFPG_STORE=${LDFPG_STORE:-$SLURM_SUBMIT_DIR/.ldfpg/store}
LDFPG_HOME=$(mktemp -d)
export LDFPG_HOME
trap 'rm -rf "$LDFPG_HOME"' EXIT

out_of_time=false
trap 'out_of_time=true; kill -TERM "$child"' USR1
trap 'kill -TERM "$child"' TERM

ldfpg "$@" &
child=$!
# A signal ends a wait early, while the checkpoint is still being saved.
while kill -0 "$child" 2>/dev/null; do
  wait "$child"
done
wait "$child"
status=$?

# A worker ends with 0 when it is told to stop, and any other command with 130.
if $out_of_time && [[ $status == 130 || $1 == worker ]]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
