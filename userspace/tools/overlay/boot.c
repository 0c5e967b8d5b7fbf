// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "boot.h"
#include "tools/board/sysfs.h"
#include "tools/common/alloc.h"
#include "tools/common/device.h"

#define NAME		"salvo-npu"
#define ARMBIAN_ENV	"/boot/armbianEnv.txt"
#define U_BOOT_UPDATE	"/usr/sbin/u-boot-update"
#define PLAIN		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-"

#define more(...)	print_field("", __VA_ARGS__)

/* For pasting into a shell. Free the result. */
static char *quote(const char *word)
{
	char *quoted = xcalloc(4, strlen(word) + 2);
	char *end = stpcpy(quoted, *word == '-' ? "./" : "");

	if (!word[strspn(word, PLAIN)]) {
		stpcpy(end, word);
		return quoted;
	}
	*end++ = '\'';
	for (; *word; word++) {
		if (*word == '\'')
			end = stpcpy(end, "'\\'");
		*end++ = *word;
	}
	*end = '\'';
	return quoted;
}

static void print_armbian_steps(const char *file)
{
	print_field("Armbian", "sudo install -Dm644 %s /boot/overlay-user/" NAME ".dtbo", file);
	more("Add " NAME " to the line user_overlays= in " ARMBIAN_ENV ", or add that line.");
	more("Then reboot. Undo it before changing between the vendor's kernel and mainline.");
	print_field("undo", "sudo rm /boot/overlay-user/" NAME ".dtbo");
	more("If the board does not boot, remove that file with its disk in another machine.");
}

/* u-boot-update looks for /boot/dtbo from the root of the file system that /boot is on. */
static const char *boot_mount(void)
{
	struct stat root, boot;

	return !stat("/", &root) && !stat("/boot", &boot) && root.st_dev != boot.st_dev ? "/boot" :
											  "";
}

static void print_debian_steps(const char *file, bool this_board)
{
	const bool installed = this_board && !access(U_BOOT_UPDATE, F_OK);
	/* Debian 12's gives every kernel the same overlays. */
	const bool per_kernel = !installed || file_mentions(U_BOOT_UPDATE, "_DIR}${_VERSION}\" ]");
	struct utsname kernel = { .release = "$(uname -r)" };
	char *target;

	if (installed)
		uname(&kernel);
	target = xasprintf("%s/boot/dtbo%s/" NAME ".dtbo", installed ? boot_mount() : "",
			   per_kernel ? kernel.release : "");
	print_field("Debian", "sudo install -Dm644 %s %s", file, target);
	more("sudo u-boot-update");
	more("Reboot once /boot/extlinux/extlinux.conf names it. It fits this kernel's tree only:");
	if (per_kernel) {
		more("make it again after a kernel upgrade; undo it before booting an older one.");
		more("Its folder is read in place of /boot/dtbo/: copy other overlays there.");
	} else {
		more("undo it BEFORE a kernel upgrade, and make it again after.");
	}
	print_field("undo", "sudo rm %s && sudo u-boot-update", target);
	more("If the board does not boot, pick the \"rescue target\" in U-Boot's menu, or delete");
	more("the fdtoverlays lines from extlinux.conf with its disk in another machine.");
	free(target);
}

void print_boot_steps(const char *overlay_path, bool this_board)
{
	const bool armbian = this_board && !access(ARMBIAN_ENV, F_OK);
	const bool debian = this_board && !armbian && !access(U_BOOT_UPDATE, F_OK);
	char *file = quote(overlay_path);

	if (!armbian)
		print_debian_steps(file, this_board);
	if (!debian)
		print_armbian_steps(file);
	if (!armbian && !debian)
		print_field("others", "See \"Installing on a board\" in salvo's manual.");
	free(file);
}
