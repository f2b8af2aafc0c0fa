# One run on a cluster of its own, which the Dask operator starts and removes. Set the image and the
# two URLs, then:
#   deploy/certificate.sh /tmp/nld-tls
#   kubectl create secret tls nld-tls --cert=/tmp/nld-tls/tls.crt --key=/tmp/nld-tls/tls.key
#   kubectl create secret generic nld-storage --from-env-file=aws.env
#   kubectl apply -f deploy/kubernetes/network-policy.yaml -f deploy/kubernetes/daskjob.yaml
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: nld
spec:
  job:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: &pod
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes: &volumes
        - name: tls
          secret: {secretName: nld-tls, defaultMode: 0440}
      containers:
        - name: client
          image: &image registry.example.org/nld-dask:0.2.0
          args:
            - nld
            - run
            - s3://my-bucket/corpus
            - --out=s3://my-bucket/runs/latest
            # Pods may wait for a node, and for the image.
            - --set=cluster.timeout=600
          env: &env
            - {name: DASK_CONFIG, value: /etc/nld/tls.yaml}
            - {name: DASK_SCHEDULER_ADDRESS, value: "tls://nld-scheduler:8786"}
          envFrom: &storage
            - secretRef: {name: nld-storage}
          volumeMounts: &mounts
            - {name: tls, mountPath: /tls, readOnly: true}
          securityContext: &container
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "1", memory: 4Gi}
  cluster:
    spec:
      worker:
        replicas: 4
        spec:
          automountServiceAccountToken: false
          securityContext: *pod
          volumes: *volumes
          containers:
            - name: worker
              image: *image
              args:
                - dask
                - worker
                - --name=$(DASK_WORKER_NAME)
                - --nthreads=1
                - --dashboard-address=127.0.0.1:0
              env: *env
              envFrom: *storage
              volumeMounts: *mounts
              securityContext: *container
              resources:
                requests: {cpu: "1", memory: 4Gi}
                limits: {memory: 8Gi}
      scheduler:
        spec:
          automountServiceAccountToken: false
          securityContext: *pod
          volumes: *volumes
          containers:
            - name: scheduler
              image: *image
              args:
                - dask
                - scheduler
                - --protocol=tls
                - --port=8786
                - --dashboard-address=127.0.0.1:0
              env: *env
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
              readinessProbe:
                tcpSocket: {port: tcp-comm}
              volumeMounts: *mounts
              securityContext: *container
              resources:
                requests: {cpu: 500m, memory: 2Gi}
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: nld
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
