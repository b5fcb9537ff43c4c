# Test::Instar::Roles - users of a test's server who have few rights, or just those that a manual gives
package Test::Instar::Roles;

use v5.36;
use Carp qw(croak);
use Exporter qw(import);

use Test::Instar::Process;
use Test::Instar::Scratch qw(read_file scratch_path write_file);

our @EXPORT_OK = qw(add_user add_user_of_manual run_psql);

sub _is_postgres ($database) {
	return $database->isa('Test::Instar::PostgresDatabase');
}

# A session of a new user, whose name is this one and the database's.
sub add_user ($database, $name, @grants) {
	my $user = "${name}_" . $database->name;
	my $password = $database->server->password;
	$database->run("CREATE USER $user " . (_is_postgres($database) ? 'PASSWORD' : 'IDENTIFIED BY') . " '$password'",
		map { "GRANT $_ TO $user" } @grants);
	return $database->session($user);
}

# Runs the page's block of SQL that creates this user. A line's comment may keep it to MariaDB or to MySQL.
sub add_user_of_manual ($database, $page, $name) {
	my ($script) = grep { /^CREATE (?:USER|ROLE) $name\b/ } read_file("docs/plugins/$page.md") =~ /^```sql\n(.*?)^```/msg;
	croak "$page.md creates no user $name" if !$script;
	my ($own, $password) = ($database->name, $database->server->password);
	my $other_engine = $database->engine eq 'mariadb' ? 'MySQL' : 'MariaDB';
	$script =~ s/^.*-- $other_engine.*\n//mg;
	$script =~ s/ *--.*//g;
	$script =~ s/\b$name\b/${name}_$own/g;
	$script =~ s/\bshop\b/$own/g;
	$script =~ s/'secret'/'$password'/;
	$database->run($script);
	return $database->session("${name}_$own");
}

sub run_psql ($database, $script) {
	utf8::encode($script);
	my $file = write_file(scratch_path('script'), $script);
	my @options = ('--no-psqlrc', '--set=ON_ERROR_STOP=1', '--dbname=' . $database->url, "--file=$file");
	return Test::Instar::Process->run([ $database->server->program('psql'), @options ])->must_succeed;
}

1;
