# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Shared by the scripts that build the lab.

# shellcheck source=scripts/cache.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/cache.sh"

export LAB=$TOP/selftests/lab
export ARCH=arm64 CROSS_COMPILE=${CROSS_COMPILE-aarch64-linux-gnu-}
