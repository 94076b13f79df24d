# shellcheck shell=sh disable=SC2034
# The architectures of a release, and what each tool calls them.
architecture_table='
x86_64  x86_64-unknown-linux-musl      rustup amd64   amd64   linux/amd64   x86_64  x86_64
aarch64 aarch64-unknown-linux-musl     rustup arm64   arm64   linux/arm64   aarch64 aarch64
armv7   armv7-unknown-linux-musleabihf zig    armhf   arm7    linux/arm/v7  armv7l  arm
riscv64 riscv64gc-unknown-linux-musl   zig    riscv64 riscv64 linux/riscv64 riscv64 riscv64
ppc64le powerpc64le-unknown-linux-musl zig    ppc64el ppc64le linux/ppc64le ppc64le ppc64le
s390x   s390x-unknown-linux-musl       zig    s390x   s390x   linux/s390x   s390x   s390x'
architectures=$(echo "$architecture_table" | cut -d' ' -f1 | xargs)

# Sets a variable for each column of ARCH's row. `musl` is who supplies the C library and the linker.
describe() {
    read -r _ target musl debian nfpm platform wheel qemu <<END
$(echo "$architecture_table" | awk -v name="$1" '$1 == name')
END
    [ -n "$target" ] && return
    echo "$0: no architecture is called '$1'; there are: $architectures" >&2
    exit 2
}
