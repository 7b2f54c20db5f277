#!/usr/bin/env bash
# Checks every query against the migrations, and records the results in .sqlx/ for builds that have no
# database. Run it after changing either. It works in a scratch database, which it drops again.
#
# Usage: server/prepare-queries.sh postgres://USER@HOST/DATABASE
set -euo pipefail

url=${1:?Give the URL of a Postgres in which a scratch database may be created.}
cd "$(dirname "$0")"

scratch=tussock_prepare_$$
case $url in
*\?*) scratch_url="$url&dbname=$scratch" ;;
*) scratch_url="$url?dbname=$scratch" ;;
esac
results=$(mktemp -d)
trap 'psql -q "$url" -c "drop database if exists $scratch (force)"; rm -rf "$results"' EXIT

psql -q "$url" -c "create database $scratch"
cat migrations/*.sql | psql -q -v ON_ERROR_STOP=1 "$scratch_url"
touch src/lib.rs
DATABASE_URL=$scratch_url SQLX_OFFLINE=false SQLX_OFFLINE_DIR=$results cargo check -p tussock-server
rm -rf .sqlx
mkdir .sqlx
cp "$results"/query-*.json .sqlx/
