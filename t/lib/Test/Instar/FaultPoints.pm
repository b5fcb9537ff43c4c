# Test::Instar::FaultPoints - arm the points of t/faults/points.c, and keep a pipeline going through their strikes
package Test::Instar::FaultPoints;

use v5.36;
use Carp qw(croak);
use Cpanel::JSON::XS ();
use List::Util qw(all first);

use Test::Instar::Poll qw(deadline_seconds poll_until);
use Test::Instar::Scratch qw(read_file scratch_folder write_file);

# Who runs the code of a file: the service, the source's worker, or the writers with these plugins.
my @OWNERS = (
	[ qr{^supervisor/(?:history|service)/} => 'service' ],
	[ qr{^supervisor/(?:journal|reader)/} => 'source' ],
	[ qr{^supervisor/writer/} => 'postgres|mysql|sqlite|jsonl' ],
	[ qr{^sdk/sql/alter} => 'postgres|sqlite' ],
	[ qr{^sdk/sql/undo} => 'mysql' ],
	[ qr{^plugins/jsonl/} => 'jsonl' ],
);

sub _owners_by_point () {
	my %owners;
	for my $file (glob '{supervisor,sdk,plugins}/{*,*/*}/*.c') {
		my $owner = first { $file =~ $_->[0] } @OWNERS;
		$owners{$_} = $owner ? $owner->[1] : croak "who runs $file?" for read_file($file) =~ /instar_fault\(\s*"(.*?)"/g;
	}
	return %owners;
}

my %OWNER_OF = _owners_by_point();

sub new ($class, $shop) {
	my $folder = $shop->service->env->{INSTAR_FAULTS} //= scratch_folder('faults');
	$shop->service->use_faulty_build;
	return bless { shop => $shop, folder => $folder }, $class;
}

sub names ($class) {
	my @names = sort keys %OWNER_OF;
	return @names;
}

sub is_before_writers ($class, $point) {
	return $OWNER_OF{$point} =~ /^(?:service|source)$/;
}

sub is_in_service ($class, $point) {
	return $OWNER_OF{$point} eq 'service';
}

sub targets ($self) {
	return $self->{shop}->targets;
}

# Every worker fails there so many times from now on: by an error and by a crash in turn.
sub arm ($self, $point, $strikes) {
	unlink glob "$self->{folder}/$point\@*";
	write_file("$self->{folder}/$point", '.' x $strikes);
	return;
}

sub disarm ($self) {
	unlink glob "$self->{folder}/*";
	return;
}

# The workers that have strikes to come at a point.
sub spared ($self, $point) {
	my @workers = $self->is_before_writers($point) ? $OWNER_OF{$point} : ();
	for my $target ($self->targets->@*) {
		my %settings = $target->settings;
		push @workers, 'target ' . $target->label if $settings{plugin} =~ /^(?:$OWNER_OF{$point})$/;
	}
	return grep { (-s "$self->{folder}/$point\@$_" || 0) < -s "$self->{folder}/$point" } @workers;
}

# Starts the service again whenever a strike has killed it.
sub _answer ($self, $line) {
	my $service = $self->{shop}->service;
	return poll_until('the service answers', sub {
		$service->start if !$service->is_running;
		return $service->ask($line);
	})->@*;
}

sub catch_up ($self) {
	my ($status, $text) = $self->_answer('wait ' . $self->{shop}->name . ' --timeout ' . deadline_seconds());
	croak "it has not caught up: $text" if $status != 0;
	return;
}

# Waits until every target is halted or quiesced, and no writer is left to die.
sub rest ($self) {
	poll_until('every target rests', sub {
		my (undef, $text) = $self->_answer('status --json');
		my $targets = Cpanel::JSON::XS->new->decode($text)->{pipelines}{ $self->{shop}->name }{targets};
		return all { $_->{state} =~ /halted|quiesced/ && !$_->{pid} } values %$targets;
	});
	return;
}

# As an operator would: again, until the command says that it has worked.
sub resume ($self) {
	poll_until('resume works', sub { ($self->_answer('resume ' . $self->{shop}->name))[0] == 0 });
	return;
}

1;
