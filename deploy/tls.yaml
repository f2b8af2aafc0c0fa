# Dask's settings for a certificate in /tls. DASK_CONFIG=/etc/nld/tls.yaml turns them on in the image.
distributed:
  comm:
    require-encryption: true
    default-scheme: tls
    tls:
      ca-file: /tls/tls.crt
      client: {cert: /tls/tls.crt, key: /tls/tls.key}
      scheduler: {cert: /tls/tls.crt, key: /tls/tls.key}
      worker: {cert: /tls/tls.crt, key: /tls/tls.key}
