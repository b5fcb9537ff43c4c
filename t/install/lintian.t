#!/usr/bin/perl
# lintian.t - the packages keep Debian's policy, and their binaries are hardened
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Process;
use Test::Instar::Service;

my @packages = grep { !/-dbgsym_/ } glob Test::Instar::Service->built('deb/*.deb');
is scalar @packages, scalar(() = read_file('etc/debian/control') =~ /^Package:/mg), 'every package is built';

my @options = qw(--allow-root --no-cfg --display-info --fail-on=error --fail-on=warning);
my $lintian = Test::Instar::Process->spawn([ 'lintian', @options, @packages ])->finish(300);
exits $lintian, 0, 'lintian has no error and no warning';
unlike $lintian->output, qr/hardening-no-(bindnow|pie|relro)|unused-override/, 'nor misses a hardening flag';

done_testing;
