#!/bin/sh
# Usage: certificate.sh FOLDER
# Makes tls.crt and tls.key for one cluster. The certificate is its own authority, so the scheduler
# and the workers will talk only to those who hold the key.
set -eu
folder=${1:?give a folder for tls.crt and tls.key}
umask 077
mkdir -p "$folder"
[ -s "$folder/tls.crt" ] && exit
openssl ecparam -name prime256v1 -genkey -noout -out "$folder/tls.key"
openssl req -x509 -new -key "$folder/tls.key" -subj /CN=nld -days 365 -out "$folder/tls.crt"
