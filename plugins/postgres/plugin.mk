postgres_PACKAGES := libpq

# Each NAME.sql becomes the bytes of an array, for #include "NAME.inc".
POSTGRES_SCRIPTS := $(patsubst %.sql,$(BUILD)/obj/plugins/postgres/%.inc,$(notdir $(wildcard plugins/postgres/*/*.sql)))

vpath %.sql plugins/postgres/sql plugins/postgres/rehearsal
$(BUILD)/obj/plugins/postgres/%.inc: %.sql
	@mkdir -p $(@D)
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

$(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard plugins/postgres/*/*.c)): | $(POSTGRES_SCRIPTS)
