// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

/* MODULE_IMPORT_NS() wants quotes from Linux 6.13 on, and none before. */
MODULE_INFO(import_ns, "EXPORTED_FOR_KUNIT_TESTING");
MODULE_DESCRIPTION("KUnit suites of the salvo driver");
MODULE_LICENSE("GPL");
