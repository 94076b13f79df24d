// The app at the bottom of a generated entrypoint. It is in C so that hundreds can run at once.
//
//   app server MS  listens; on TERM it cleans up for MS milliseconds and exits with 0
//   app worker MS  the same, but listens on nothing
//   app job        ends by itself once the file `release` exists; TERM kills it
//   app tidy-job   the same, but on TERM it gives up and exits with 1
//
// Its output is two rows. What happens to it goes to standard error.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t told;

// The handler calls this too, so it uses no stream.
static void note(const char *event) {
    char line[64];
    if (write(STDERR_FILENO, line, snprintf(line, sizeof line, "app %d %s\n", getpid(), event)) < 0) _exit(2);
}

static void on_term(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    note(info->si_pid == 1 ? "told by the init" : "told by a wrapper");
    told = 1;
}

static void work_for(long ms) {
    struct timespec left = {ms / 1000, ms % 1000 * 1000000};
    while (nanosleep(&left, &left)) {}
}

static void listen_on_any_port(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1)) err(2, "cannot listen");
}

int main(int argc, char **argv) {
    if (argc < 2) errx(2, "which kind of app?");
    const char *kind = argv[1];
    // As Node and Python do.
    signal(SIGPIPE, SIG_IGN);
    if (!strcmp(kind, "server")) listen_on_any_port();
    struct sigaction handler = {.sa_sigaction = on_term, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (strcmp(kind, "job")) sigaction(SIGTERM, &handler, NULL);
    dprintf(STDOUT_FILENO, "first row\n");
    note("ready");

    if (argc > 2) {
        while (!told) sleep(1);
        work_for(atol(argv[2]));
    } else {
        do {
            work_for(100);
            if (told) return 1;
        } while (access("release", F_OK));
    }
    dprintf(STDOUT_FILENO, "last row\n");
    note("finished");
}
