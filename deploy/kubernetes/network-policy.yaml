# Only the job's own pods may reach its scheduler and workers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nld
spec:
  podSelector:
    matchLabels: {dask.org/cluster-name: nld}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {dask.org/cluster-name: nld}
