# The .deb and the .apk. scripts/release sets the variables, and runs nfpm in the folder that holds these files.
name: drainit
arch: ${NFPM_ARCH}
version: ${VERSION}
description: ${DESCRIPTION}
license: MIT
maintainer: The drainit authors
section: admin
priority: optional
contents:
  - src: drainit
    dst: /usr/bin/drainit
  - src: drainit.1.gz
    dst: /usr/share/man/man1/drainit.1.gz
  - src: LICENSE
    dst: /usr/share/doc/drainit/copyright
  # Not `type: tree`, with which nfpm gives the folders of an .apk invalid modes.
  - src: licenses/
    dst: /usr/share/doc/drainit/licenses
