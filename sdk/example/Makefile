# Builds the example plugins against the installed SDK: make, then make install.

PLUGINS = tail.so trail.so
PLUGINDIR = $(shell pkg-config --variable=plugindir instar)
CFLAGS ?= -O2 -g -Wall

all: $(PLUGINS)

%.so: %.c
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $< $(shell pkg-config --cflags --libs instar)

install: all
	install -D -m 644 -t $(DESTDIR)$(PLUGINDIR) $(PLUGINS)

clean:
	$(RM) $(PLUGINS)

.PHONY: all install clean
