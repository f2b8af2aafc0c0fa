# A scheduler, workers and a client on one machine. No port is published, the network has no way out,
# and every connection needs the certificate. From the repository's root:
#   mkdir -p runs
#   export NLD_USER="$(id -u):$(id -g)" NLD_DATA="$PWD/my-corpus" NLD_RUNS="$PWD/runs"
#   docker compose -f deploy/compose.yaml build
#   docker compose -f deploy/compose.yaml run --rm client
#   docker compose -f deploy/compose.yaml down --volumes
name: nld

x-nld: &nld
  image: nld-dask
  pull_policy: never
  user: ${NLD_USER:-10001}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    DASK_CONFIG: /etc/nld/tls.yaml
    DASK_SCHEDULER_ADDRESS: tls://scheduler:8786
  volumes:
    - tls:/tls
    - ${NLD_DATA:?set NLD_DATA to the corpus's folder}:/data:ro
    - ${NLD_RUNS:?set NLD_RUNS to a folder for the runs}:/runs

services:
  certificate:
    <<: *nld
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [nld-certificate, /tls]
  scheduler:
    <<: *nld
    command: [dask, scheduler, --protocol=tls, --port=8786, "--dashboard-address=127.0.0.1:0"]
    depends_on:
      certificate: {condition: service_completed_successfully}
  worker:
    <<: *nld
    command: [dask, worker, --nthreads=1, "--dashboard-address=127.0.0.1:0"]
    scale: ${NLD_WORKERS:-2}
    depends_on: [scheduler]
  client:
    <<: *nld
    command: [nld, run, /data, "--job=${NLD_JOB:-default}", --out=/runs/latest, --log=/runs/nld.log]
    depends_on: [worker]

networks:
  default: {internal: true}

volumes:
  tls:
