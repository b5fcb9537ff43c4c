#!/usr/bin/perl
# postgres-login.t - TLS with verification, and passwords that are kept out of the configuration
use v5.36;
use lib 't/lib';
use autodie qw(chmod);
use Test::More;
use Test::Instar;

use Test::Instar::Scratch qw(scratch_folder);

my $folder = scratch_folder('certificates');

sub certify ($name, @options) {
	my @request = qw(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2);
	push @request, '-subj', "/CN=$name", '-keyout', "$name.key", '-out', "$name.crt", @options;
	Test::Instar::Process->run(\@request, folder => $folder)->must_succeed;
	return;
}

certify($_) for qw(authority stranger);
certify('server', qw(-CA authority.crt -CAkey authority.key -addext subjectAltName=DNS:db.test));

# It lets nobody in without TLS, so whatever works has used it.
my $server = Test::Instar::PostgresServer->new(password_encryption => 'scram-sha-256');
$server->stop;
$server->put_file($_, read_file("$folder/$_")) for qw(server.crt server.key);
$server->put_file('pg_hba.conf', "hostssl all all 127.0.0.1/32 scram-sha-256\n");
$server->start(ssl => 'on');

sub url_of ($database, %parameters) {
	my %all = (hostaddr => '127.0.0.1', sslmode => 'verify-full', sslrootcert => "$folder/authority.crt",
		%parameters);
	my $host = delete $all{host} // 'db.test';
	return "postgresql://admin\@$host:" . $server->port . '/' . $database->name . '?' . join '&',
		map { "$_=$all{$_}" } sort keys %all;
}

sub private_file ($shop, $name, $text) {
	my $path = write_file($shop->service->path($name), $text);
	chmod 0600, $path;
	return $path;
}

# Sets the same for the source and the target, and runs `check`.
sub check_with ($shop, %parameters) {
	my $target = $shop->target('replica');
	$shop->configure_source(url => url_of($shop->source, %parameters));
	$shop->configure_targets([$target], url => url_of($target, %parameters));
	$shop->service->write_config;
	return $shop->command('check');
}

sub both_refuse ($check, $pattern, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like($check->status . $check->stdout, qr/\A1.*source\n.*$pattern.*target replica\n.*$pattern/s, $name);
}

scenario_on $server, 'verify-full and password_file' => sub ($shop) {
	my $target = $shop->add_database($server, 'replica', password_file => 'password');
	$shop->configure_source(password_file => 'password');
	private_file($shop, 'password', $server->password . "\r\n");

	both_refuse(check_with($shop, sslrootcert => "$folder/stranger.crt"), qr/verify failed.*sslrootcert/s,
		'a certificate from another authority is refused');
	both_refuse(check_with($shop, host => 'other.test'), qr/does not match host name.*hostaddr/s,
		'and one for another host');
	both_refuse(check_with($shop, sslrootcert => "$folder/none.crt"), qr/none[.]crt.*sslrootcert/s,
		"and a missing authority's file");
	both_refuse(check_with($shop, sslmode => 'disable'), qr/pg_hba[.]conf/, 'the server refuses plain text');
	both_refuse(check_with($shop, password => 'twice'), qr/both "url" and "password_file"/,
		'two passwords are one too many');
	exits(check_with($shop), 0, 'the right authority and name pass');

	private_file($shop, 'password', 'outdated');
	$shop->service->start;
	ok($shop->retries_because(qr/password authentication failed/), 'a wrong password is retried');
	private_file($shop, 'password', $server->password);
	$shop->replicate(q{INSERT INTO orders VALUES (2, 'jam', 1)});
	is_replica($shop->source, $target, 'the file is read again; the copy, the stream and the target use TLS');
	is(index($shop->service->log_text, $server->password), -1, 'the log does not show the password');
};

scenario_on $server, "libpq's own password files" => sub ($shop) {
	my $target = $shop->add_database($server, 'replica');
	my $line = 'db.test:' . $server->port . ':*:admin:' . $server->password . "\n";
	my $env = $shop->service->env;
	$env->{HOME} = $shop->service->path;

	both_refuse(check_with($shop), qr/no password supplied.*password_file/s,
		'with no password, the ways are named');
	exits(check_with($shop, passfile => private_file($shop, 'passwords', $line)), 0, 'passfile in the URL');
	$env->{PGPASSFILE} = $shop->service->path('passwords');
	exits(check_with($shop), 0, 'PGPASSFILE');
	delete $env->{PGPASSFILE};
	private_file($shop, '.pgpass', $line);
	$shop->start;
	is_replica($shop->source, $target, '.pgpass, which the workers find too');
};

$server->stop;
done_testing;
