#!/usr/bin/env bash
# Unpacks Debian's Exim for the tests. It cannot be installed, because its package conflicts with Postfix's.
# Needs root, to install Exim's libraries. tests/support/exim.py looks in the same folder.
set -euo pipefail
folder=${EXIM_FOLDER:-/var/cache/spamd-tests/exim}
package=exim4-daemon-heavy

apt-cache depends "$package" | awk '$1 == "Depends:" && $2 ~ /^lib/ { print $2 }' |
    DEBIAN_FRONTEND=noninteractive xargs apt-get install -y -qq --no-install-recommends

download=$(mktemp -d)
trap 'rm -rf "$download"' EXIT
chown _apt "$download"
(cd "$download" && apt-get download -qq "$package")
mkdir -p "$folder"
dpkg -x "$download"/*.deb "$folder"
chmod u-s "$folder/usr/sbin/exim4" # The tests start it as root, and nobody else should.

# Debian's build does not start without its user.
getent passwd Debian-exim > /dev/null || useradd --system --user-group --shell /usr/sbin/nologin Debian-exim
"$folder/usr/sbin/exim4" -C /dev/null --version | sed -n 1p
