# Bench::Subscription - PostgreSQL's own logical replication, as a runner
package Bench::Subscription;

use v5.36;

use Test::Instar::Poll qw(poll_until);
use Test::Instar::Process;

sub new ($class, $source, $server) {
	my $self = bless { source => $source, target => $server->create_database('subscription') }, $class;
	my @copy_schema = ('sh', '-c', '"$0" --schema-only --schema=public "$1" | "$2" --quiet "$3"',
		$server->program('pg_dump'), $source->url, $server->program('psql'), $self->{target}->url);
	Test::Instar::Process->run(\@copy_schema)->must_succeed;
	$source->run('CREATE PUBLICATION peer FOR TABLE ' . join ', ', sort keys $source->tables->%*);
	return $self;
}

sub target ($self) {
	return $self->{target};
}

sub start ($self) {
	return $self->{target}->run('ALTER SUBSCRIPTION peer ENABLE') if $self->{is_subscribed}++;
	return $self->{target}->run("CREATE SUBSCRIPTION peer CONNECTION '${\ $self->{source}->url}' PUBLICATION peer");
}

sub catch_up ($self) {
	my $end = $self->{source}->value(q{SELECT pg_logical_emit_message(true, 'end', '')});
	my $copying = q{SELECT count(*) FROM pg_subscription_rel WHERE srsubstate NOT IN ('r', 's')};
	my $arrived = q{SELECT write_lsn >= $1 FROM pg_stat_replication WHERE application_name = 'peer'};
	return poll_until('the subscription has caught up',
		sub { !$self->{target}->value($copying) && $self->{source}->value($arrived, $end) });
}

sub stop ($self) {
	my $is_active = q{SELECT active FROM pg_replication_slots WHERE slot_name = 'peer'};
	$self->{target}->run('ALTER SUBSCRIPTION peer DISABLE');
	return poll_until('the subscription has stopped', sub { !$self->{source}->value($is_active) });
}

sub discard ($self) {
	return $self->{target}->run('DROP SUBSCRIPTION peer');
}

1;
