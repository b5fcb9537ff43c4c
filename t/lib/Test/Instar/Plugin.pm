# Test::Instar::Plugin - build a plugin from a fixture, and run the conformance kit
package Test::Instar::Plugin;

use v5.36;
use Cwd qw(getcwd);
use Exporter qw(import);
use Test::More;

use Test::Instar::Process;
use Test::Instar::Service;

our @EXPORT_OK = qw(build_fixture conforms spawn_kit);

my $KIT_SECONDS = 300;

sub build_fixture ($name, $library, @flags) {
	my @compile = ($ENV{CC} // 'cc', qw(-w -shared -fPIC -Isdk/include), @flags, '-o', $library);
	Test::Instar::Process->run([ @compile, "t/fixtures/$name.c" ], folder => getcwd())->must_succeed;
	return $library;
}

sub spawn_kit ($arguments, %option) {
	my $instar = Test::Instar::Service->built('instar');
	return Test::Instar::Process->spawn([ $instar, 'conform', @$arguments ], %option);
}

# The kit has made at least so many checks, skipped none, and failed none.
sub conforms ($kit, $least, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $tap = $kit->finish($KIT_SECONDS)->stdout;
	my $passed = () = $tap =~ /^ok \d+ - (?!.*# SKIP)/mg;
	return ok($kit->status == 0 && $passed >= $least && $tap =~ /^1\.\.$passed$/m, $name)
		|| diag($kit->output =~ s/^ok (?!.*# SKIP).*\n//mgr);
}

1;
