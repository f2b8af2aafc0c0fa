#!/bin/bash
# One command inside one allocation, with a worker for each task. With the environment activated,
# from the repository's root, and with corpus and output on a shared file system:
#   sbatch --ntasks=32 deploy/slurm.sbatch run CORPUS --out DIR
# The job's exit status is nld's, and a job that is requeued goes on where it stopped.
#SBATCH --job-name=nld
#SBATCH --ntasks=8
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=4G
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Others can reach a compute node's ports, so the job has a certificate that only its owner can read.
private=$(mktemp -d "$PWD/.nld-slurm-XXXXXX")
trap 'rm -rf "$private"' EXIT
deploy/certificate.sh "$private"
tls=(--tls-ca-file "$private/tls.crt" --tls-cert "$private/tls.crt" --tls-key "$private/tls.key")
server=(--protocol tls --dashboard-address 127.0.0.1:0 "${tls[@]}")
export DASK_LOGGING__DISTRIBUTED=warning

dask scheduler "${server[@]}" --host "$(hostname)" --port 0 \
    --scheduler-file "$private/scheduler.json" &
scheduler=$!
until [[ -s $private/scheduler.json ]]; do
    kill -0 "$scheduler"
    sleep 1
done
address=$(python -c 'import json, sys; print(json.load(sys.stdin)["address"])' \
    <"$private/scheduler.json")

srun --output "slurm-$SLURM_JOB_ID-workers.out" \
    dask worker "$address" "${server[@]}" --nthreads 1 --death-timeout 60 &

nld "$@" --scheduler "$address" "${tls[@]}" --set cluster.worker_timeout=300 || status=$?

# The scheduler takes its workers with it.
kill "$scheduler" || true
wait
exit "${status:-0}"
