/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The binding's numbers, so that the overlays build without kernel headers. */
#ifndef RK3588_NPU_IDS_H
#define RK3588_NPU_IDS_H

#define RK3588_PD_NPUTOP	9
#define RK3588_PD_NPU1		10
#define RK3588_PD_NPU2		11
#define SCMI_CLK_NPU		6

#ifndef VENDOR_KERNEL
#define ACLK_NPU0		287
#define HCLK_NPU0		288
#define ACLK_NPU1		276
#define HCLK_NPU1		277
#define ACLK_NPU2		278
#define HCLK_NPU2		279
#define PCLK_NPU_ROOT		291
#define SRST_A_RKNN0		272
#define SRST_H_RKNN0		274
#define SRST_A_RKNN1		250
#define SRST_H_RKNN1		252
#define SRST_A_RKNN2		254
#define SRST_H_RKNN2		256
#else
#define ACLK_NPU0		301
#define HCLK_NPU0		302
#define ACLK_NPU1		290
#define HCLK_NPU1		291
#define ACLK_NPU2		292
#define HCLK_NPU2		293
#define PCLK_NPU_ROOT		305
#define SRST_A_RKNN0		486
#define SRST_H_RKNN0		488
#define SRST_A_RKNN1		432
#define SRST_H_RKNN1		434
#define SRST_A_RKNN2		448
#define SRST_H_RKNN2		450
#endif

#endif
