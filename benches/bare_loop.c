// The least that reading cgroups can cost: bare_loop ROUNDS FILE...
// Opens, reads and closes each file in each round, and prints the CPU seconds that one round took.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
  static char text[65536];
  int rounds = atoi(argv[1]);
  double started = cpu_seconds();
  for (int round = 0; round < rounds; round++)
    for (int i = 2; i < argc; i++) {
      int file = open(argv[i], O_RDONLY);
      if (file < 0 || read(file, text, sizeof text) <= 0) {
        perror(argv[i]);
        return 1;
      }
      close(file);
    }
  printf("%f\n", (cpu_seconds() - started) / rounds);
}
