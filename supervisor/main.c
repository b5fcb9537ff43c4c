/* main.c - one binary for the commands, the service, its workers and the plugin probe */
#include "cli/commands.h"
#include "cli/complete.h"
#include "errand/errand.h"
#include "loader/manifest.h"
#include "worker/worker.h"

int main(int argc, char **argv)
{
	struct invocation invocation;
	struct instar_error err;

	if (argc == 3 && instar_same(argv[1], "probe"))
		return manifest_probe(argv[2]);
	if (argc > 1 && instar_same(argv[1], "worker"))
		return worker_main();
	if (argc > 1 && instar_same(argv[1], "errand"))
		return errand_main();
	if (argc > 1 && instar_same(argv[1], "complete"))
		return complete_main((const char *const *)argv + 2, (size_t)argc - 2);
	for (int i = 1; i < argc && !instar_same(argv[i], "--"); i++) {
		if (instar_same(argv[i], "--help") || instar_same(argv[i], "-h"))
			return local_help(NULL);
		if (instar_same(argv[i], "--version")) {
			puts("instar " INSTAR_VERSION);
			return STATUS_DONE;
		}
	}
	if (commands_parse((const char *const *)argv + 1, (size_t)argc - 1, &invocation, &err) < 0)
		return exit_with(STATUS_USAGE, &err);
	return invocation.command->run_here ? invocation.command->run_here(&invocation) : client_call(&invocation);
}
