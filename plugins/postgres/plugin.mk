postgres_PACKAGES := libpq

# Each sql/NAME.sql becomes the bytes of an array, for #include "NAME.inc".
POSTGRES_SCRIPTS := $(patsubst plugins/postgres/sql/%.sql,$(BUILD)/obj/plugins/postgres/%.inc,$(wildcard plugins/postgres/sql/*.sql))

$(BUILD)/obj/plugins/postgres/%.inc: plugins/postgres/sql/%.sql
	@mkdir -p $(@D)
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

$(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard plugins/postgres/*/*.c)): | $(POSTGRES_SCRIPTS)
