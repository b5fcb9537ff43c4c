# Test::Instar::Verify - run `instar verify`, and check what it finds
package Test::Instar::Verify;

use v5.36;
use Cpanel::JSON::XS ();
use Exporter qw(import);
use Test::More;

use Test::Instar::Poll qw(deadline_seconds);

our @EXPORT_OK = qw(spawn_verify findings_are verify_finds);

my $JSON = Cpanel::JSON::XS->new;

sub spawn_verify ($shop, @arguments) {
	return $shop->service->spawn_command('verify', 'shop', '--json', '--timeout', deadline_seconds(), @arguments);
}

# As 'orders different 1 changed 2 stray'.
sub _summary ($table) {
	my @counts = map { $table->{$_} ? "$table->{$_} $_" : () } qw(changed missing stray unfit);
	return join ' ', $table->{table} =~ s/.*\.//r, $table->{state}, @counts;
}

# Each target must have these tables that are not the same, and no other. Returns the report's targets.
sub findings_are ($process, $status, $expected, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $targets = eval { $JSON->decode($process->finish->stdout)->{targets} } // { none => {} };
	my %found = map {
		$_ => [ sort map { _summary($_) } grep { $_->{state} ne 'same' } $targets->{$_}{tables}->@* ]
	} keys %$targets;
	is_deeply([ $process->status, \%found ], [ $status, { map { $_ => [ sort @$expected ] } keys %found } ], $name)
		or diag($process->output);
	return $targets;
}

sub verify_finds ($shop, $arguments, @expectation) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return findings_are(spawn_verify($shop, @$arguments), @expectation);
}

1;
