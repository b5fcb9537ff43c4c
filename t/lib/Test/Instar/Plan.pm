# Test::Instar::Plan - ask `instar plan` about a migration, and hold its answer against what then happens
package Test::Instar::Plan;

use v5.36;
use Carp qw(croak);
use Cpanel::JSON::XS ();
use Exporter qw(import);
use Test::More;

use Test::Instar::Scratch qw(write_file);

our @EXPORT_OK = qw(plan_text plan_report planned comes_true watch_ddl);

my $JSON = Cpanel::JSON::XS->new;

sub plan_text ($shop, $migration, @options) {
	return $shop->command('plan', '--sql', write_file($shop->service->path('migration.sql'), $migration), @options);
}

# The report, with the exit status as `status`.
sub plan_report ($shop, $migration) {
	my $process = plan_text($shop, $migration, '--json');
	croak 'plan gave no report: ' . $process->output if !$process->stdout;
	return { $JSON->decode($process->stdout)->%*, status => $process->status };
}

# All of a target's 'sql', 'copies', 'halts' and so on, in their order.
sub planned ($report, $target, $key) {
	my @parts = ($report->{statements}->@*, $report->{copies}->@{ sort keys $report->{copies}->%* });
	return [ map { ($_->{$key} // [])->@* } map { $_->{targets}{$target} // () } @parts ];
}

# Has a PostgreSQL target note each statement that alters a user's table or index.
sub watch_ddl ($target) {
	return $target->run(<<~'SQL');
		CREATE TABLE _instar_test_ddl (id serial, statement text);
		CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO public._instar_test_ddl (statement) VALUES (current_query()); END $$;
		CREATE EVENT TRIGGER note ON ddl_command_end
			WHEN TAG IN ('CREATE TABLE', 'ALTER TABLE', 'DROP TABLE', 'CREATE INDEX', 'DROP INDEX')
			EXECUTE FUNCTION note()
		SQL
}

# The name of an archived thing holds the time of the change, and that of an index ids which the source has yet to give.
sub _timeless (@texts) {
	return [ sort map { s/_archived_\d+|_[[:xdigit:]]{8}\b/_/gr } @texts ];
}

sub _take_ddl ($target) {
	my @statements = map { "$_->[0];" } $target->query('SELECT statement FROM _instar_test_ddl ORDER BY id');
	$target->run('DELETE FROM _instar_test_ddl');
	return grep { !/TABLE (?:IF (?:NOT )?EXISTS )?\S*_instar_/ && !/INDEX \S*_instar_seen/ } @statements;
}

sub _sqlite_schema ($target) {
	return $target->rows(q{SELECT sql FROM sqlite_schema WHERE tbl_name NOT GLOB '_instar*' AND sql NOT NULL})->@*;
}

sub _statements ($report, $target) {
	my @statements = map { split /(?<=;) / } planned($report, $target, 'sql')->@*;
	return grep { !/^(?:TRUNCATE|CREATE SCHEMA|UPDATE)/ } @statements;
}

# Returns code that gives what the target should be, and then what it is.
sub _expect ($shop, $target, $report) {
	my @statements = _statements($report, $target->label);
	if ($target->engine eq 'postgres') {
		_take_ddl($target);
		return sub { return (_timeless(@statements), _timeless(_take_ddl($target))) };
	}
	my $path = $shop->service->path('twin.db');
	unlink $path;
	$target->run("VACUUM INTO '$path'");
	my $twin = ref($target)->new($path, 'twin');
	$twin->run((map { "DELETE FROM $_->{from}" } values $twin->tables->%*), @statements);
	my $expected = _timeless(_sqlite_schema($twin));
	return sub { return ($expected, _timeless(_sqlite_schema($target))) };
}

# Plans a migration that writes no row, and runs it. A PostgreSQL target must run the very statements; an SQLite one
# must end as a twin does that runs them; and just the targets that were to get a copy get rows, for which that copy
# must bring other values. Returns the report.
sub comes_true ($shop, $targets, $migration, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $report = plan_report($shop, $migration);
	my $counters = $shop->report('mon')->{targets};
	my %check = map { $_->label => _expect($shop, $_, $report) } grep { $_->can('engine') } @$targets;
	my (%expected, %found);

	# No copy can then overtake a later statement.
	$shop->command('stop')->must_succeed;
	$shop->source->run($migration);
	$shop->go_on('start');
	my $now = $shop->report('mon')->{targets};
	for my $label (map { $_->label } @$targets) {
		($expected{$label}{shape}, $found{$label}{shape}) = $check{$label}->() if $check{$label};
		$expected{$label}{copy} = 0 + grep { $_->{targets}{$label} } values $report->{copies}->%*;
		$expected{$label}{copy} &&= 1;
		$found{$label}{copy} = $now->{$label}{rows} > $counters->{$label}{rows} ? 1 : 0;
	}
	is_deeply([ $report->{status}, \%found ], [ 0, \%expected ], $name)
		or diag(explain({ expected => \%expected, found => \%found }));
	return $report;
}

1;
