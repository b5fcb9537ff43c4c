# make install-sdk installs what a plugin is built with. etc/install.mk names the folders.

SDK_HEADERS := $(sort $(wildcard sdk/include/instar/*.h))
SDK_EXAMPLES := sdk/example/Makefile $(sort $(wildcard sdk/example/*.c))
EXAMPLEDIR = $(DOCDIR)/examples/plugin

.PHONY: install-sdk uninstall-sdk
install: install-sdk
uninstall: uninstall-sdk

install-sdk: $(BUILD)/libinstar.a
	$(INSTALL) -d "$(DESTDIR)$(INCLUDEDIR)/instar" "$(DESTDIR)$(LIBDIR)" "$(DESTDIR)$(PKGCONFIGDIR)" \
		"$(DESTDIR)$(EXAMPLEDIR)"
	$(INSTALL_DATA) $(SDK_HEADERS) "$(DESTDIR)$(INCLUDEDIR)/instar"
	$(INSTALL_DATA) $(BUILD)/libinstar.a "$(DESTDIR)$(LIBDIR)"
	$(INSTALL_DATA) $(SDK_EXAMPLES) "$(DESTDIR)$(EXAMPLEDIR)"
	sed $(foreach name,PREFIX LIBDIR INCLUDEDIR PLUGINDIR VERSION,-e 's|@$(name)@|$($(name))|') sdk/instar.pc.in \
		>"$(DESTDIR)$(PKGCONFIGDIR)/instar.pc"
	chmod 644 "$(DESTDIR)$(PKGCONFIGDIR)/instar.pc"

uninstall-sdk:
	$(RM) -r "$(DESTDIR)$(INCLUDEDIR)/instar" "$(DESTDIR)$(EXAMPLEDIR)"
	$(RM) "$(DESTDIR)$(LIBDIR)/libinstar.a" "$(DESTDIR)$(PKGCONFIGDIR)/instar.pc"
