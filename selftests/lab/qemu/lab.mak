# SPDX-License-Identifier: GPL-2.0-or-later
CONFIG_ARM_VIRT=y
CONFIG_ARM_GICV3_TCG=y
CONFIG_VIRTIO_SERIAL=y
CONFIG_VIRTIO_9P=y
# The emulated CPU does not link without it.
CONFIG_ARM_V7M=y
