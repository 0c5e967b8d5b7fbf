# SPDX-License-Identifier: MIT

OVERLAYS := $(patsubst drivers/accel/salvo/overlays/%.dtso,$(BUILD)/overlays/%.dtbo,\
	$(wildcard drivers/accel/salvo/overlays/*.dtso))
MAN_PAGES := $(addprefix $(BUILD)/man/,salvo.1 salvo-sim.1 salvo-takeover.8)
INSTALLER = BUILD=$(BUILD) VERSION=$(VERSION) DESTDIR="$(DESTDIR)" PREFIX="$(PREFIX)" \
	LIBDIR="$(LIBDIR)" INCLUDEDIR="$(INCLUDEDIR)" packaging/install

$(BUILD)/overlays/%.dtbo: drivers/accel/salvo/overlays/%.dtso \
			  $(wildcard drivers/accel/salvo/overlays/*.h drivers/accel/salvo/overlays/*.dtsi)
	scripts/compile-dt $< $@

$(BUILD)/man/salvo.1: packaging/salvo.rst Documentation/commands.rst
$(BUILD)/man/salvo-takeover.8: packaging/salvo-takeover.rst
$(BUILD)/man/salvo.1 $(BUILD)/man/salvo-takeover.8:
	mkdir -p $(@D) && rst2man --halt=warning $< $@

$(BUILD)/man/salvo-sim.1: $(BUILD)/man/salvo.1
	ln -sf $(<F) $@

# So that it is on the PATH in the lab.
$(BUILD)/tests/salvo-takeover: packaging/salvo-takeover
	install -D $< $@

TEST_PROGRAMS += $(BUILD)/tests/salvo-takeover

.PHONY: overlays installable install install-dkms uninstall deb check-packages check-in-tree
overlays: $(OVERLAYS) ## Compile the device-tree overlays into build/overlays

# The directory is made now, so that "sudo make install" leaves none that belongs to root.
installable: $(PRODUCTS) $(OVERLAYS) $(MAN_PAGES) ## Build all that install needs
	@mkdir -p $(BUILD)/install

install: installable ## Install userspace, the overlays and the udev rule, under DESTDIR and PREFIX
	$(call pkg_config_file,$(PREFIX),$(LIBDIR),$(INCLUDEDIR)) >$(BUILD)/install/libsalvo.pc
	$(INSTALLER) put userspace

install-dkms: ## Install the module's source for DKMS
	$(INSTALLER) put dkms

uninstall: ## Remove what the install targets put there
	$(INSTALLER) remove userspace
	$(INSTALLER) remove dkms

deb: ## Install what is missing and build the Debian packages, into build/deb
	packaging/build-debs $(BUILD)/deb

check-packages: ## As root: build arm64 packages, install them with DKMS and run them in the lab
	selftests/packaging/check-packages

check-in-tree: ## Build the driver inside the newest kernel tree, and run kunit.py on it
	selftests/packaging/check-in-tree
