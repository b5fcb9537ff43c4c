# install.mk - make install, uninstall, deb and test-install; docs/install.md describes the variables

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/instar
MANDIR ?= $(DATADIR)/man
PKGCONFIGDIR ?= $(LIBDIR)/pkgconfig
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions

# The init system, logrotate and the commands look only in /etc. Any other prefix keeps everything under itself.
SYSTEM_ROOT = $(filter-out /usr /usr/local,$(PREFIX:%/=%))
SYSCONFDIR ?= $(SYSTEM_ROOT)/etc
LOCALSTATEDIR ?= $(SYSTEM_ROOT)/var
RUNSTATEDIR ?= $(SYSTEM_ROOT)/run

# The binary looks for its plugins from its own folder.
PRIVATEDIR = $(dir $(BINDIR:%/=%))lib/instar
PLUGINDIR = $(PRIVATEDIR)/plugins
CONFDIR = $(SYSCONFDIR)/instar
STATEDIR = $(LOCALSTATEDIR)/lib/instar
TARGETDIR = $(LOCALSTATEDIR)/lib/instar-targets
LOGDIR = $(LOCALSTATEDIR)/log/instar

# Who is not root can run a service only as themselves.
IS_ROOT = $(filter 0,$(shell id -u))
SERVICE_USER ?= $(if $(DESTDIR)$(IS_ROOT),instar,$(shell id -un))
SERVICE_GROUP ?= $(if $(DESTDIR)$(IS_ROOT),$(SERVICE_USER),$(shell id -gn))

INSTALL ?= install
INSTALL_PROGRAM ?= $(INSTALL) -m 755
INSTALL_DATA ?= $(INSTALL) -m 644

FILLED_IN := BINDIR CONFDIR DOCDIR LOGDIR PLUGINDIR PRIVATEDIR RUNSTATEDIR SERVICE_GROUP SERVICE_USER STATEDIR \
	SYSCONFDIR TARGETDIR
FILL_IN = sed $(foreach name,$(FILLED_IN),-e 's|@$(name)@|$($(name))|g')

# These paths are written unquoted into a unit, YAML and scripts. DESTDIR is not.
.PHONY: check-folders
check-folders: export FOLDERS = $(BINDIR):$(DATADIR):$(SYSCONFDIR):$(LOCALSTATEDIR):$(RUNSTATEDIR)
check-folders:
	@case :$$FOLDERS in *[!A-Za-z0-9/._+:-]* | *:[!/]*) \
		echo 'PREFIX and the other folders must be absolute paths of letters, digits and / . _ + -' >&2; exit 1;; \
	esac

# Manual pages. Each PAGE=NAME.SECTION is a source and what it becomes; a page of wide tables has none.

PLUGIN_PAGES := $(wildcard docs/plugins/*.md)
TOPIC_PAGES := $(filter-out $(patsubst %,docs/%.md,architecture configuration performance support types),$(wildcard docs/*.md))
MANUALS := etc/manual/instar.md=instar.1 docs/configuration.md=instar.yaml.5 \
	$(foreach page,$(TOPIC_PAGES) $(PLUGIN_PAGES),$(page)=instar-$(basename $(notdir $(page))).7)
manual_source = $(patsubst %=$(1),%,$(filter %=$(1),$(MANUALS)))
manual_path = $(MANDIR)/man$(subst .,,$(suffix $(1)))/$(1)
MANUAL_NAMES := $(foreach pair,$(MANUALS),$(lastword $(subst =, ,$(pair))))

# Folders are filled in at installation, so a page does not depend on the PREFIX that it was built with.
define manual
$(BUILD)/man/$(1): $(call manual_source,$(1)) etc/manual/markdown-for-man etc/manual/polish.sed
endef
$(foreach name,$(MANUAL_NAMES),$(eval $(call manual,$(name))))
$(BUILD)/man/instar.1: $(BUILD)/instar
$(MANUAL_NAMES:%=$(BUILD)/man/%):
	@mkdir -p $(@D)
	$(if $(filter %/instar,$^),$(BUILD)/instar --help |) \
		etc/manual/markdown-for-man $(call manual_source,$(@F)) @DOCDIR@ $(MANUALS) >$@.md
	lowdown -s -Tman --out-no-smarty --parse-no-super --parse-no-autolink --parse-no-metadata \
		-M title=$(shell echo $(basename $(@F)) | tr a-z A-Z) -M section=$(subst .,,$(suffix $@)) \
		-M source='instar $(VERSION)' -M volume='instar manual' -M date=$(MANUAL_DATE) -o $@ $@.md
	sed -E -z -i -f etc/manual/polish.sed $@
	@$(RM) $@.md

SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || date +%s)
MANUAL_DATE = $(shell date -u -d @$(SOURCE_DATE_EPOCH) +%F)

.PHONY: manuals
all: manuals
ifneq ($(shell command -v lowdown),)
manuals: $(MANUAL_NAMES:%=$(BUILD)/man/%)
else
manuals:
	@echo "skipping the manual pages: there is no lowdown"
endif

# What is installed, as MODE:SOURCE:DESTINATION. What the build has skipped is left out.

PROGRAMS = 755:$(BUILD)/instar:$(BINDIR)/instar \
	$(foreach name,$(notdir $(wildcard plugins/*)),644:$(BUILD)/plugins/$(name).so:$(PLUGINDIR)/$(name).so)
DOCUMENTS = $(foreach file,README.md $(wildcard docs/*.md) $(PLUGIN_PAGES),644:$(file):$(DOCDIR)/$(file)) \
	$(foreach file,$(wildcard etc/monitoring/*),644:$(file):$(DATADIR)/instar/monitoring/$(notdir $(file)))
TEMPLATES = 755:etc/service/init:$(SYSCONFDIR)/init.d/instar \
	$(foreach name,set-up warn-of-pipelines with-environment,755:etc/service/$(name):$(PRIVATEDIR)/$(name)) \
	644:etc/service/instar.service:$(UNITDIR)/instar.service \
	644:etc/service/sysusers:$(SYSUSERSDIR)/instar.conf \
	644:etc/instar.yaml:$(CONFDIR)/instar.yaml.sample \
	644:etc/completion/instar.bash:$(BASHDIR)/instar \
	644:etc/completion/instar.zsh:$(ZSHDIR)/_instar \
	$(foreach name,$(MANUAL_NAMES),644:$(BUILD)/man/$(name):$(call manual_path,$(name)))
# The administrator's own: never overwritten, and never removed.
SETTINGS = 640:etc/service/instar.yaml:$(CONFDIR)/instar.yaml \
	600:etc/service/default:$(SYSCONFDIR)/default/instar \
	644:etc/service/logrotate:$(SYSCONFDIR)/logrotate.d/instar

# Runs a shell command for each of the files, with $mode, $from and $to.
for_each_file = for file in $(1); do \
		mode=$${file%%:*} file=$${file\#*:}; from=$${file%%:*} to=$$DESTDIR$${file\#*:}; $(2) || exit; \
	done
COPY = $(INSTALL) -D -m $$mode $$from "$$to"
COPY_FILLED_IN = $(FILL_IN) $$from | $(INSTALL) -D -m $$mode /dev/stdin "$$to"

.PHONY: install install-service uninstall uninstall-service
install: install-service
install-service uninstall uninstall-service: export DESTDIR := $(DESTDIR)

install-service: check-folders all
	@$(call for_each_file,$(PROGRAMS) $(DOCUMENTS),[ ! -e $$from ] || $(COPY))
	@$(call for_each_file,$(TEMPLATES),[ ! -e $$from ] || $(COPY_FILLED_IN))
	@$(call for_each_file,$(SETTINGS),if [ -e "$$to" ] || [ -L "$$to" ]; then echo "Keeping $$to"; else $(COPY_FILLED_IN); fi)
	@[ -n "$$DESTDIR" ] || $(PRIVATEDIR)/set-up
	@echo "instar $(VERSION) is installed in $$DESTDIR$(PREFIX). See $(DOCDIR)/docs/install.md to start it."

uninstall-service: check-folders
	@if [ -z "$$DESTDIR" ] && $(SYSCONFDIR)/init.d/instar status >/dev/null 2>&1; then \
		echo 'instar is running. Stop it first: $(SYSCONFDIR)/init.d/instar stop' >&2; exit 1; \
	fi
	@[ -n "$$DESTDIR" ] || [ ! -x $(PRIVATEDIR)/warn-of-pipelines ] || $(PRIVATEDIR)/warn-of-pipelines
	@$(call for_each_file,$(PROGRAMS) $(DOCUMENTS) $(TEMPLATES),$(RM) "$$to")

uninstall: uninstall-service
	@for folder in $(PRIVATEDIR) $(DOCDIR) $(DATADIR)/instar; do \
		[ ! -d "$$DESTDIR$$folder" ] || find "$$DESTDIR$$folder" -type d -empty -delete; \
	done
	@echo 'instar is uninstalled. Its user, settings, logs and $(STATEDIR) stay.'

.PHONY: deb test-install
deb:
	@etc/install-packages build deb
	@etc/debian/build $(BUILD)/deb $(VERSION) $(SOURCE_DATE_EPOCH)

# These tests mount a throw-away copy of the machine, which takes root.
test-install: deb
	@etc/install-packages test test-install
	@$(if $(IS_ROOT),,sudo )env INSTAR_BUILD=$(abspath $(BUILD)) prove --jobs $(CORES) $(PROVE_FLAGS) t/install
